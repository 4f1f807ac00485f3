package deadline_test

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/client"
	"github.com/useby/useby/shared/deadline"
	"github.com/useby/useby/shared/internal/exampleenv"
)

var check = exampleenv.Check

func ExampleStamp() {
	message := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart("Bid on lot 7"))
	metadata, err := json.Marshal(deadline.Stamp(message, time.Date(2030, 1, 2, 15, 4, 5, 0, time.UTC)).Metadata)
	check(err)
	fmt.Println(string(metadata))
	// Output: {"urn:useby:deadline:v1":{"usefulBy":"2030-01-02T15:04:05.000Z"}}
}

// Work that must outlive the task that began it is freed of its end, its deadline and its parent.
func ExampleNewContext() {
	ctx := deadline.NewContext(context.Background(), time.Now().Add(time.Minute))

	ctx = deadline.NewContext(context.WithoutCancel(ctx), time.Time{})

	_, inherits := deadline.FromContext(ctx)
	fmt.Println(inherits)
	// Output: false
}

// A sender behind useby's proxy names the parent in its message.
func ExampleStampParentFrom() {
	ctx := deadline.WithParent(context.Background(), api.Parent{Agent: "planner", TaskID: "7f3c"})
	message := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart("Price 40 pallets to Leeds"))

	message = deadline.StampParentFrom(ctx, message)

	metadata, err := json.Marshal(message.Metadata)
	check(err)
	fmt.Println(string(metadata))
	// Output: {"urn:useby:deadline:v1":{"parent":{"agent":"planner","taskId":"7f3c"}}}
}

// An agent puts its published policy on its card, where a client reads it.
func ExampleExtension() {
	ctx := context.Background()
	usebyURL, card, stop := exampleenv.Start()
	defer stop()
	useby, err := client.New(ctx, usebyURL, client.Options{})
	check(err)

	policies, err := useby.PublishedPolicies(ctx)
	check(err)
	for _, p := range policies {
		if p.Name == "fresh" {
			card.Capabilities.Extensions = append(card.Capabilities.Extensions, deadline.Extension(p))
		}
	}

	declared, _ := deadline.FromCard(card)
	fmt.Println(declared.Description)
	// Output: [90 seconds after the task was created: cancel it.]
}
