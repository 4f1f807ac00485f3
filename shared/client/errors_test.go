package client_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/client"
)

func TestEachErrorIsOfOneKind(t *testing.T) {
	const own = `{"detail": "why"}`
	for _, c := range []struct {
		reply reply
		want  error
	}{
		{reply{status: 400, body: own}, api.ErrInvalid},
		{reply{status: 422, body: own}, api.ErrInvalid},
		{reply{status: 401, body: own}, api.ErrDenied},
		{reply{status: 403}, api.ErrDenied},
		{reply{status: 404, body: own}, api.ErrNotFound},
		{reply{status: 404, body: "<html>"}, nil},
		{reply{status: 409, body: own}, api.ErrConflict},
		{reply{status: 429}, api.ErrUnavailable},
		{reply{status: 503, body: own}, api.ErrUnavailable},
		{reply{}, api.ErrUnavailable},
	} {
		synctest.Test(t, func(t *testing.T) {
			useby, _ := connect(t, local, client.Options{}, c.reply)
			_, err := useby.Task(t.Context(), "t")
			for _, kind := range []error{api.ErrInvalid, api.ErrDenied, api.ErrNotFound, api.ErrConflict, api.ErrUnavailable} {
				if is := errors.Is(err, kind); is != errors.Is(c.want, kind) {
					t.Errorf("%+v is %q: %t", c.reply, kind, is)
				}
			}
			if problem, ok := errors.AsType[*api.Problem](err); ok != (c.reply.status != 0) || ok && problem.Status != c.reply.status {
				t.Errorf("%+v gave the problem %+v", c.reply, problem)
			}
		})
	}
}

func TestAnIDThatJSONWouldChangeIsRefused(t *testing.T) {
	useby, _ := connect(t, local, client.Options{}, reply{status: 201, body: "{}"})
	latin1 := api.Registration{Agent: "quotes", TaskID: "caf\xe9"}
	_, _, alone := useby.Register(t.Context(), latin1)
	_, inBatch := useby.RegisterBatch(t.Context(), []api.Registration{latin1})
	if !errors.Is(alone, api.ErrInvalid) || !errors.Is(inBatch, api.ErrInvalid) {
		t.Errorf("got %v and %v, want both to be invalid", alone, inBatch)
	}
}
