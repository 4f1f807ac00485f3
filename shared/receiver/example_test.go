package receiver_test

import (
	"context"
	"fmt"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/useby/useby/shared/deadline"
	"github.com/useby/useby/shared/internal/exampleenv"
	"github.com/useby/useby/shared/receiver"
)

// Work that arrives stale never reaches the executor.
func ExampleWrap() {
	executor := exampleenv.Endless

	handler := a2asrv.NewHandler(receiver.Wrap(executor, receiver.Options{Agent: "quotes"}))

	message := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart("Price 40 pallets to Leeds"))
	message = deadline.Stamp(message, time.Date(2024, 3, 1, 9, 30, 0, 0, time.UTC))
	reply, err := handler.SendMessage(context.Background(), &a2a.SendMessageRequest{Message: message})
	exampleenv.Check(err)
	status := reply.(*a2a.Task).Status
	fmt.Println(status.State)
	fmt.Println(status.Message.Parts[0].Text())
	// Output:
	// TASK_STATE_REJECTED
	// Not started: the result was useful only until 2024-03-01T09:30:00Z.
}
