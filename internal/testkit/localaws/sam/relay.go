package sam

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"runtime"
	"strings"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/testkit/localaws"
)

// desktopHost is how a container in Docker's virtual machine reaches this machine's loopback.
const desktopHost = "host.docker.internal"

// hostOS is a variable so that tests can change it. Only on Linux can Docker run without a
// virtual machine.
var hostOS = runtime.GOOS

// relay lets SAM's containers call moto, which listens only on the host's loopback.
type relay struct {
	// endpoint is the relay's URL as a container sees it, given SAM's flags.
	endpoint string
	flags    []string
	// key is the access key that a call must name. Any container can reach the relay,
	// and moto holds the user's secrets.
	key string

	moto   http.Handler
	server *http.Server
}

func openRelay(ctx context.Context, stack *localaws.Provisioned) (*relay, error) {
	listen, host, err := bridge(ctx)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(listen, "0"))
	if err != nil {
		return nil, fmt.Errorf("SAM's containers reach this machine at %s, which is not one of its addresses; "+
			"use Docker Desktop, or a Docker Engine that is neither rootless nor remote: %w", listen, err)
	}
	r := &relay{endpoint: fmt.Sprintf("http://%s:%d", host, listener.Addr().(*net.TCPAddr).Port), key: rand.Text(), moto: stack.Moto}
	if host == desktopHost {
		// When the endpoint is a host name and not an IP address, the SDK prefixes the bucket's name
		// to it.
		bucket := stack.Functions["recorder"].Environment[deployment.EnvLogBucket]
		r.flags = []string{"--add-host", bucket + "." + desktopHost + ":host-gateway"}
	}
	r.server = &http.Server{Handler: r}
	go r.server.Serve(listener) //nolint:errcheck // It returns only when closed.
	return r, nil
}

// bridge returns the address to listen on, and the host by which containers reach it.
func bridge(ctx context.Context) (listen, host string, err error) {
	engine, err := docker(ctx, "info", "--format", "{{.OperatingSystem}}")
	if err != nil {
		return "", "", err
	}
	if hostOS != "linux" || strings.Contains(engine, "Docker Desktop") {
		return "127.0.0.1", desktopHost, nil
	}
	gateways, err := docker(ctx, "network", "inspect", "bridge", "--format", "{{range .IPAM.Config}}{{.Gateway}} {{end}}")
	for gateway := range strings.FieldsSeq(gateways) {
		if ip := net.ParseIP(gateway).To4(); ip != nil && !ip.IsUnspecified() {
			return gateway, gateway, nil
		}
	}
	return "", "", errors.Join(errors.New("the bridge network of Docker has no gateway, so SAM's containers cannot reach this machine"), err)
}

func docker(ctx context.Context, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "docker", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("docker %s: %w: %s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return string(out), nil
}

func (r *relay) ServeHTTP(w http.ResponseWriter, call *http.Request) {
	if !strings.Contains(call.Header.Get("Authorization"), "Credential="+r.key+"/") {
		http.Error(w, "only the function that SAM is running may call this", http.StatusForbidden)
		return
	}
	if bucket, _, named := strings.Cut(call.Host, "."+desktopHost); named {
		call.URL.Path = "/" + bucket + call.URL.Path
		if call.URL.RawPath != "" {
			call.URL.RawPath = "/" + bucket + call.URL.RawPath
		}
	}
	// moto would take the first part of any other name for a bucket's.
	call.Host = "127.0.0.1"
	r.moto.ServeHTTP(w, call)
}

func (r *relay) close() {
	_ = r.server.Close() // Its only error is the listener's, which no longer matters.
}
