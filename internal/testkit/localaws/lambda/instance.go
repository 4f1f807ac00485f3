package lambda

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/useby/useby/internal/testkit/child"
	"github.com/useby/useby/internal/testkit/tools"
)

// launcher runs the bootstrap beside a watcher, which kills their process group
// once descriptor 3 closes. The emulator gives them a group of their own, so
// killing it would leave the function running. The function's pid goes in a file.
const launcher = `echo $$ >"$1"; (read -r line <&3; kill -KILL 0) & exec ./bootstrap 3<&-`

// Emulator returns the path of the Runtime Interface Emulator.
func Emulator() (string, error) { return tools.Find("bin/aws-lambda-rie") }

// instance is one emulator, with the process that it runs the function in.
type instance struct {
	spec     *Spec
	address  string
	client   http.Client
	emulator *child.Process
	// keepAlive is a pipe. The function is killed when it closes.
	keepAlive *os.File
	pidFile   string
	warm      bool
}

// start returns once the emulator listens. The function starts with its first event.
func start(name string, spec *Spec, output io.Writer) (*instance, error) {
	emulator, err := Emulator()
	if err != nil {
		return nil, err
	}
	address, err := child.ReserveAddress()
	if err != nil {
		return nil, err
	}
	runtimeAddress, err := child.ReserveAddress()
	if err != nil {
		return nil, err
	}
	watched, keepAlive, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer watched.Close()

	pidFile := filepath.Join(spec.Dir, address+".pid")
	// Without an address, the emulator would listen on every interface.
	cmd := exec.Command(emulator, "--log-level", "error",
		"--runtime-interface-emulator-address", address, "--runtime-api-address", runtimeAddress,
		"/bin/sh", "-c", launcher, "bootstrap", pidFile)
	cmd.Dir, cmd.ExtraFiles = spec.Dir, []*os.File{watched}
	cmd.Env = append([]string{
		"LAMBDA_TASK_ROOT=" + spec.Dir,
		"AWS_LAMBDA_FUNCTION_NAME=" + name,
		"AWS_LAMBDA_FUNCTION_TIMEOUT=" + strconv.Itoa(int(spec.Timeout.Seconds())),
		"AWS_LAMBDA_FUNCTION_MEMORY_SIZE=" + strconv.Itoa(spec.MemoryMB),
	}, spec.Env...)
	cmd.Stdout, cmd.Stderr = output, output

	in := &instance{spec: spec, address: address, keepAlive: keepAlive, pidFile: pidFile, client: http.Client{Transport: &http.Transport{}}}
	if in.emulator, err = child.Start(cmd); err != nil {
		keepAlive.Close()
		return nil, err
	}
	if err := in.emulator.AwaitListening(address); err != nil {
		in.kill()
		return nil, fmt.Errorf("the emulator: %w", err)
	}
	return in, nil
}

// handlerError is an error that the function's handler returned.
type handlerError struct {
	Message string `json:"errorMessage"`
	// StackTrace is there after a panic, which ends the process.
	StackTrace json.RawMessage `json:"stackTrace"`
}

func (e handlerError) Error() string { return e.Message }

func (in *instance) invoke(payload []byte) ([]byte, error) {
	url := "http://" + in.address + "/2015-03-31/functions/function/invocations"
	response, err := in.client.Post(url, "application/json", bytes.NewReader(payload))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errKilled, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	// The emulator reports errors with status 200, and timeouts as plain text.
	var failure handlerError
	failed := json.Unmarshal(body, &failure) == nil && failure.Message != ""
	switch {
	case response.StatusCode != http.StatusOK || !json.Valid(body) || failure.StackTrace != nil:
		return nil, fmt.Errorf("the function crashed or timed out: %s", body)
	case failed:
		return nil, failure
	}
	return body, nil
}

// kill returns once the function has gone too, since it shares the emulator's output.
func (in *instance) kill() {
	in.keepAlive.Close()
	in.emulator.Kill()
	in.client.CloseIdleConnections()
}
