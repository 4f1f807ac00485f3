package sam

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/useby/useby/internal/testkit/localaws/lambda"
)

// TestMain makes this program a fake SAM CLI when it is run by that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "sam" {
		m.Run()
		stopStack()
	} else if err := fakeSAM(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

// samFunction is what SAM reads of a function in a template from CDK.
type samFunction struct {
	Metadata struct {
		Path     string `json:"aws:asset:path"`
		Property string `json:"aws:asset:property"`
	}
	Properties struct {
		Architectures []string
		Timeout       int
		MemorySize    int
		Environment   struct{ Variables map[string]string }
	}
}

// fakeSAM follows SAM CLI 1.164's source, but runs the function without a container.
func fakeSAM(args []string) error {
	if args[1] == "start-api" {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		defer stop()
		fmt.Println("serving", args)
		<-ctx.Done()
		fmt.Println("removed the containers")
		return nil
	}
	read := func(flag string, into any) error {
		content, err := os.ReadFile(args[slices.Index(args, flag)+1])
		return errors.Join(err, json.Unmarshal(content, into))
	}
	var (
		id        = args[2]
		template  struct{ Resources map[string]json.RawMessage }
		overrides map[string]map[string]string
		event     json.RawMessage
		f         samFunction
	)
	err := errors.Join(read("--template", &template), read("--env-vars", &overrides), read("--event", &event))
	if err := errors.Join(err, json.Unmarshal(template.Resources[id], &f)); err != nil {
		return err
	}
	native := map[string]string{"amd64": "x86_64", "arm64": "arm64"}[runtime.GOARCH]
	if f.Metadata.Property != "Code" || !slices.Equal(f.Properties.Architectures, []string{native}) {
		return fmt.Errorf("this machine cannot run %+v", f)
	}

	env := []string{"AWS_SAM_LOCAL=true", "AWS_REGION=" + os.Getenv("AWS_DEFAULT_REGION")}
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"} {
		env = append(env, name+"="+os.Getenv(name))
	}
	fmt.Println("credentials", env)
	for name, value := range f.Properties.Environment.Variables {
		if shell, set := os.LookupEnv(name); set {
			value = shell
		}
		if override, set := overrides[id][name]; set {
			value = override
		}
		env = append(env, name+"="+value)
	}
	if f.Properties.Environment.Variables["AWS_ENDPOINT_URL"] == "" {
		return errors.New("the function would call AWS itself")
	}
	function := lambda.New(id, lambda.Spec{
		Dir: f.Metadata.Path, Env: env, Timeout: time.Duration(f.Properties.Timeout) * time.Second, MemoryMB: f.Properties.MemorySize,
	}, log.Default())
	defer function.Close()
	reply, err := lambda.Invoke[json.RawMessage](context.Background(), function, event)
	fmt.Printf("%s\n", reply)
	return err
}
