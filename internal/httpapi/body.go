package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/useby/useby/internal/input/strictjson"
)

const maxBody = 1 << 20

// decodeBody fills a struct from a request's JSON. An empty body is an empty object.
func decodeBody(r *http.Request, into reflect.Value) error {
	if into.NumField() == 0 {
		return nil
	}
	data, err := readBody(r)
	if err != nil || len(data) == 0 {
		return err
	}
	if syntax, broken := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); broken {
		return Problem(http.StatusBadRequest, "", fmt.Sprintf("the body is not valid JSON: %v, at byte %d", syntax, syntax.Offset))
	}
	return decodeObject(data, into)
}

// readBody returns a request's body, which is empty or is text that claims to be JSON.
func readBody(r *http.Request) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	if len(data) > maxBody {
		return nil, Problem(http.StatusRequestEntityTooLarge, "", "the body is too large: the most is 1 MiB")
	} else if err != nil {
		return nil, Problem(http.StatusBadRequest, "", "the body could not be read: "+err.Error())
	}
	// Windows tools put a byte order mark before UTF-8.
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, nil
	}
	if given := r.Header.Get("Content-Type"); given != "" {
		if kind, _, _ := mime.ParseMediaType(given); kind != "application/json" && !strings.HasSuffix(kind, "+json") {
			return nil, Problem(http.StatusUnsupportedMediaType, "", fmt.Sprintf(
				"the Content-Type is %.100q; send JSON with Content-Type: application/json", given))
		}
	}
	// encoding/json would swap the bad bytes for others, and so change an id.
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, Problem(http.StatusBadRequest, "", "the body is not UTF-8; save or send it as UTF-8")
	}
	return data, nil
}

func decodeObject(data []byte, into reflect.Value) error {
	err := strictjson.Decode(data, into)
	if errors.Is(err, strictjson.ErrNotObject) {
		return Problem(http.StatusUnprocessableEntity, "", err.Error())
	}
	return err
}
