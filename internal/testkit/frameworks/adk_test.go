//go:build frameworks

package frameworks_test

import "testing"

func TestGoogleADK(t *testing.T) {
	t.Parallel()
	origin := sharedAgent(t, "adk")
	withSecret := func(name string) framework {
		return framework{origin, `url: "$ORIGIN", auth: {type: bearer, secret: ` + name + `}`, "/jsonrpc"}
	}
	adk := withSecret("token")

	// ADK reports an unknown task as an InternalError, so check and the lost task both
	// depend on useby reading the error's message.
	adk.runCommon(t)
	adk.run(t, "a probe says what a cancel does", probeFinds("refused"))
	adk.run(t, "check passes",
		passesCheck(checkResult{Version: "0.3", Binding: "jsonrpc", Credential: "yes", Streaming: "yes", Push: "no", ListTasks: "no"}))
	withSecret("wrong").run(t, "a wrong token fails the check, but not as a credential", func(f *fixture) {
		if got, passed := f.checkAgent(); passed || got.Credential != "unknown" {
			f.Errorf("check found %+v (passed: %t)", got, passed)
		}
	})
	adk.run(t, "a cancel throws and the model works on", throwsOnCancel(rpcError{-32603, "Task cancellation is not supported yet."}))
	adk.run(t, "a task shows progress", showsProgress)
}
