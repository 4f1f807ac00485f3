package child

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"
)

// startTimeout is long, because only a broken program or an overloaded machine reaches it.
const startTimeout = 2 * time.Minute

// StartServer starts a program that picks its own port and prints "listening on URL", and
// returns that URL. The context applies only to the start.
func StartServer(ctx context.Context, cmd *exec.Cmd) (*Process, string, error) {
	out, in, err := os.Pipe()
	if err != nil {
		return nil, "", err
	}
	defer out.Close()
	cmd.Stdout = in
	p, err := Start(cmd)
	in.Close()
	if err != nil {
		return nil, "", err
	}
	defer context.AfterFunc(ctx, p.Kill)()

	line, _ := bufio.NewReader(out).ReadString('\n')
	url, ready := strings.CutPrefix(strings.TrimSpace(line), "listening on ")
	if !ready {
		p.Kill()
		return nil, "", fmt.Errorf("%s did not start (%v), and printed %q; see its log", cmd.Path, cmd.ProcessState, line)
	}
	return p, url, nil
}

// ReserveAddress finds a port for a program that cannot choose its own. It leaves a connection
// in TIME_WAIT on the port, so the system does not give the port to anyone else, but a
// listener can still ask for it.
func ReserveAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return "", err
	}
	defer client.Close()
	server, err := listener.Accept()
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), server.Close()
}

// AwaitListening returns once the program takes connections at the address that it was given.
func (p *Process) AwaitListening(address string) error {
	limit := time.After(startTimeout)
	for retry := time.Tick(5 * time.Millisecond); ; {
		select {
		case <-retry:
			if conn, err := net.Dial("tcp", address); err == nil {
				return conn.Close()
			}
		case <-p.done:
			return fmt.Errorf("it ended as it started: %v", p.cmd.ProcessState)
		case <-limit:
			return errors.New("it did not start listening")
		}
	}
}
