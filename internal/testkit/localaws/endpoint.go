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

// operatorEndpoint answers the calls of a test or of a command. It adds to moto the two
// that ask about the stack and its functions, which moto has never heard of.
func (r *Stack) operatorEndpoint() http.Handler {
	rest := &proxy{Stack: r}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		call, err := awscall.Read(request)
		switch {
		case err == nil && call.Name == "cloudformation:DescribeStacks":
			r.describeStack(w, call)
		case err == nil && call.Name == "lambda:Invoke":
			r.invokeFunction(w, request, call)
		default:
			rest.ServeHTTP(w, request)
		}
	})
}

func (r *Stack) describeStack(w http.ResponseWriter, call awscall.Call) {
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
	r.mu.Lock()
	for _, name := range slices.Sorted(maps.Keys(r.outputs)) {
		described.Outputs = append(described.Outputs, output{name, r.outputs[name]})
	}
	r.mu.Unlock()
	// A failure here means that the caller has gone.
	_ = xml.NewEncoder(w).Encode(struct {
		XMLName xml.Name `xml:"DescribeStacksResponse"`
		Stack   stack    `xml:"DescribeStacksResult>Stacks>member"`
	}{Stack: described})
}

func (r *Stack) invokeFunction(w http.ResponseWriter, request *http.Request, call awscall.Call) {
	f, err := r.function(call.Function)
	if err != nil {
		call.Fail(w, http.StatusNotFound, "ResourceNotFoundException", err.Error())
		return
	}
	reply, err := lambda.Invoke[json.RawMessage](request.Context(), f.Function, json.RawMessage(call.Body))
	if err != nil {
		w.Header().Set("X-Amz-Function-Error", "Unhandled")
		reply, _ = json.Marshal(map[string]string{"errorMessage": err.Error()}) // Strings always encode.
	}
	_, _ = w.Write(reply) // A failure here means that the caller has gone.
}
