//go:build frameworks

package frameworks_test

import "testing"

func TestStrands(t *testing.T) {
	t.Parallel()
	strands := framework{sharedAgent(t, "strands"), `url: "$ORIGIN"`, "/"}

	strands.runCommon(t)
	strands.run(t, "a probe says what a cancel does", probeFinds("refused"))
	strands.run(t, "check passes",
		passesCheck(checkResult{Version: "0.3", Binding: "jsonrpc", Credential: "yes", Streaming: "yes", Push: "no", ListTasks: "no"}))
	strands.run(t, "a cancel throws and the model works on",
		throwsOnCancel(rpcError{-32004, "Unsupported operation: Task cancellation is not supported"}))
	strands.run(t, "a task shows progress", showsProgress)
}
