// Package moto runs moto, the emulator of AWS's services, for tests.
package moto

import (
	"bufio"
	"context"
	_ "embed"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/useby/useby/internal/testkit/child"
	"github.com/useby/useby/internal/testkit/tools"
)

// moto's region and account, and the dummy credentials that it accepts.
const (
	Region    = "us-east-1"
	Account   = "123456789012"
	AccessKey = "local"
	SecretKey = "local"
)

//go:embed serve.py
var script string

// Server is a running moto, with nothing in it at first.
type Server struct {
	// URL is the endpoint of every service. It serves DynamoDB calls one at a time.
	URL string

	process *child.Process
	proxy   *http.Server
}

// Start starts a server on loopback. The context applies only to the start.
func Start(ctx context.Context) (*Server, error) {
	process, address, err := launch(ctx)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		process.Kill()
		return nil, err
	}
	s := &Server{
		URL:     "http://" + listener.Addr().String(),
		process: process,
		proxy:   &http.Server{Handler: newProxy(address)},
	}
	go s.proxy.Serve(listener) //nolint:errcheck // It returns only when closed.
	return s, nil
}

// launch starts moto itself, and returns the address that it listens on.
func launch(ctx context.Context) (*child.Process, string, error) {
	if _, err := tools.Find("python/bin/moto_server"); err != nil {
		return nil, "", err
	}
	python, err := tools.Find("python/bin/python")
	if err != nil {
		return nil, "", err
	}
	cmd := exec.Command(python, "-I", "-c", script)
	// Nothing is inherited, so the user's own AWS settings cannot reach it.
	cmd.Env = []string{
		"AWS_ACCESS_KEY_ID=" + AccessKey,
		"AWS_SECRET_ACCESS_KEY=" + SecretKey,
		"AWS_EC2_METADATA_DISABLED=true",
		"MOTO_DISABLE_GLOBAL_CORS=true",
	}
	cmd.Stderr = os.Stderr
	// The script ends when this pipe closes, so it cannot outlive this process on any system.
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, "", err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, "", err
	}
	process, err := child.Start(cmd)
	if err != nil {
		return nil, "", fmt.Errorf("starting moto: %w", err)
	}
	keep := context.AfterFunc(ctx, process.Kill)
	port, err := bufio.NewReader(stdout).ReadString('\n')
	if !keep() {
		return nil, "", fmt.Errorf("starting moto: %w", context.Cause(ctx))
	}
	if err != nil {
		process.Kill()
		return nil, "", fmt.Errorf("moto ended as it started; remove .tools/python and run `make tools`: %w", err)
	}
	return process, "127.0.0.1:" + strings.TrimSpace(port), nil
}

// ServeHTTP takes a call as if it had been sent to URL.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.proxy.Handler.ServeHTTP(w, r) }

// Config returns the SDK's configuration for this server.
func (s *Server) Config() aws.Config {
	return aws.Config{
		Region:       Region,
		Credentials:  credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
		BaseEndpoint: aws.String(s.URL),
	}
}

// Close stops the server. Everything in it is lost.
func (s *Server) Close() {
	_ = s.proxy.Close() // Its only error is the listener's, which no longer matters.
	s.process.Kill()
}
