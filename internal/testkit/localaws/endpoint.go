package localaws

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/useby/useby/internal/testkit/localaws/awscall"
	"github.com/useby/useby/internal/testkit/localaws/lambda"
)

// clientEndpoint answers the AWS calls of a test or a command. It handles DescribeStacks and
// Invoke itself, because the stack and its functions are not in moto.
func (s *Stack) clientEndpoint() http.Handler {
	rest := &proxy{Stack: s}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		call, err := awscall.Read(request)
		switch {
		case err == nil && call.Name == "cloudformation:DescribeStacks":
			s.describeStack(w, call)
		case err == nil && call.Name == "lambda:Invoke":
			s.invokeFunction(w, request, call)
		default:
			rest.ServeHTTP(w, request)
		}
	})
}

func (s *Stack) describeStack(w http.ResponseWriter, call awscall.Call) {
	if name := call.Parameter("StackName"); name != "" && name != stackName {
		call.Fail(w, http.StatusBadRequest, "ValidationError", fmt.Sprintf("Stack with id %s does not exist", name))
		return
	}
	type output struct{ OutputKey, OutputValue string }
	type stack struct {
		StackName, StackStatus string
		Outputs                []output `xml:"Outputs>member"`
	}
	described := stack{StackName: stackName, StackStatus: "CREATE_COMPLETE"}
	s.mu.Lock()
	for _, name := range slices.Sorted(maps.Keys(s.outputs)) {
		described.Outputs = append(described.Outputs, output{name, s.outputs[name]})
	}
	s.mu.Unlock()
	// This fails only if the caller has disconnected.
	_ = xml.NewEncoder(w).Encode(struct {
		XMLName xml.Name `xml:"DescribeStacksResponse"`
		Stack   stack    `xml:"DescribeStacksResult>Stacks>member"`
	}{Stack: described})
}

func (s *Stack) invokeFunction(w http.ResponseWriter, request *http.Request, call awscall.Call) {
	f, err := s.function(call.Function)
	if err != nil {
		call.Fail(w, http.StatusNotFound, "ResourceNotFoundException", err.Error())
		return
	}
	reply, err := lambda.Invoke[json.RawMessage](request.Context(), f.Function, json.RawMessage(call.Body))
	if err != nil {
		w.Header().Set("X-Amz-Function-Error", "Unhandled")
		reply, _ = json.Marshal(map[string]string{"errorMessage": err.Error()}) // Strings always encode.
	}
	_, _ = w.Write(reply) // This fails only if the caller has disconnected.
}
