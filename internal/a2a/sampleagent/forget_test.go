package sampleagent

import (
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/useby/useby/shared/api"
)

func TestAForgottenTaskIsGone(t *testing.T) {
	agent, err := Start(Options{Forgetful: true})
	if err != nil {
		t.Fatal(err)
	}
	defer agent.Close()
	var tasks [2]*Task
	for i := range tasks {
		if tasks[i], err = agent.NewTask(t.Context(), Script{}); err != nil {
			t.Fatal(err)
		}
	}
	gone, kept := tasks[0], tasks[1]
	gone.Forget()
	if gone.State() != api.StateUnknown || agent.task(a2a.TaskID(gone.ID)) != nil || kept.State() != api.StateWorking {
		t.Errorf("the forgotten task is %s, and the other %s", gone.State(), kept.State())
	}
}
