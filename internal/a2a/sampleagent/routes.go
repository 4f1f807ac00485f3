package sampleagent

import (
	"context"
	"fmt"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	grpc03 "github.com/a2aproject/a2a-go/v2/a2agrpc/v0"
	grpc10 "github.com/a2aproject/a2a-go/v2/a2agrpc/v1"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/useby/useby/internal/config"
)

// callPath is not the root, so that a caller has to read the card.
const callPath = "/a2a"

// routes serves the card, and handler over the agent's version and binding.
func (a *Agent) routes(handler a2asrv.RequestHandler) (http.Handler, error) {
	old := a.options.Version == config.Version03
	if !old && a.options.Version != config.Version10 {
		return nil, fmt.Errorf("sample agent: unknown version %q", a.options.Version)
	}
	a.Endpoint = config.Endpoint{URL: a.URL + callPath, Binding: a.options.Binding, Version: a.options.Version}
	iface := &a2a.AgentInterface{URL: a.Endpoint.URL, ProtocolVersion: a2a.ProtocolVersion(a.options.Version), Tenant: a.options.Tenant}

	mux := http.NewServeMux()
	switch a.options.Binding {
	case config.JSONRPC:
		iface.ProtocolBinding = a2a.TransportProtocolJSONRPC
		calls := a2asrv.NewJSONRPCHandler(handler)
		if old {
			calls = a2av0.NewJSONRPCHandler(handler)
		}
		mux.Handle(callPath, a.gateway(calls))
	case config.REST:
		iface.ProtocolBinding = a2a.TransportProtocolHTTPJSON
		calls := a2asrv.NewRESTHandler(handler)
		if old {
			calls = a2av0.NewRESTHandler(handler)
		} else if a.options.Tenant != "" {
			calls = a2asrv.NewTenantRESTHandler("/{*}", handler)
		}
		mux.Handle(callPath+"/", a.gateway(http.StripPrefix(callPath, calls)))
	case config.GRPC:
		a.Endpoint.URL = a.URL
		iface.ProtocolBinding, iface.URL = a2a.TransportProtocolGRPC, a.URL
		calls := grpc.NewServer()
		if old {
			grpc03.NewHandler(handler).RegisterWith(calls)
		} else {
			grpc10.NewHandler(handler).RegisterWith(calls)
		}
		mux.Handle("POST /", a.gateway(calls))
	default:
		return nil, fmt.Errorf("sample agent: unknown binding %q", a.options.Binding)
	}

	card := &a2a.AgentCard{
		Name:                "Sample agent",
		Description:         "Its tasks do as they are told.",
		Version:             "1.0.0",
		SupportedInterfaces: []*a2a.AgentInterface{iface},
		Capabilities:        a2a.AgentCapabilities{Streaming: true, PushNotifications: a.options.Push},
		DefaultInputModes:   []string{"text/plain"},
		DefaultOutputModes:  []string{"text/plain"},
	}
	cards := a2asrv.NewStaticAgentCardHandler(card)
	if old {
		cards = a2asrv.NewAgentCardHandler(a2av0.NewStaticAgentCardProducer(card))
	}
	mux.Handle("GET "+a2asrv.WellKnownAgentCardPath, cards)
	return mux, nil
}

// gateway simulates a proxy in front of the agent, which checks credentials and reports outages.
func (a *Agent) gateway(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.WithContext(context.WithValue(r.Context(), headerKey{}, r.Header))
		if !a.credential.Load().sentWith(r.Context()) {
			http.Error(w, ErrorText, http.StatusUnauthorized)
			return
		}
		if a.options.Binding != config.GRPC {
			writer := &gatewayWriter{ResponseWriter: w}
			w, r = writer, r.WithContext(context.WithValue(r.Context(), gatewayWriterKey{}, writer))
		}
		next.ServeHTTP(w, r)
	})
}

// gatewayWriter forwards the SDK's reply, unless the gateway has already answered.
type gatewayWriter struct {
	http.ResponseWriter
	answered bool
}

type (
	gatewayWriterKey struct{}
	headerKey        struct{}
)

func (r *gatewayWriter) WriteHeader(status int) {
	if !r.answered {
		r.ResponseWriter.WriteHeader(status)
	}
}

func (r *gatewayWriter) Write(p []byte) (int, error) {
	if r.answered {
		return len(p), nil
	}
	return r.ResponseWriter.Write(p)
}

func (r *gatewayWriter) Flush() { _ = http.NewResponseController(r.ResponseWriter).Flush() }

// unavailable answers the call with 503, or with Unavailable over gRPC.
func unavailable(ctx context.Context) error {
	if r, ok := ctx.Value(gatewayWriterKey{}).(*gatewayWriter); ok {
		http.Error(r.ResponseWriter, ErrorText, http.StatusServiceUnavailable)
		r.answered = true
	}
	return status.Error(codes.Unavailable, ErrorText)
}
