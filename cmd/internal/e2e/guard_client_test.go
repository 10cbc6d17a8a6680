package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/clienttest"
)

// The guard trusts the working directory, which the client must reset after a cd to a directory that was not added.
func TestClient_DeletesOnlyInAddedRepository(t *testing.T) {
	env := newClientEnvironment(t)
	env.RunCLI("install")
	var turns []clienttest.Turn
	for _, name := range []string{"other", "added"} {
		dir := filepath.Join(env.UserHome, name)
		env.RequireNoError(os.MkdirAll(dir+"/.git", 0o700))
		env.RequireNoError(os.Mkdir(dir+"/scratch", 0o700))
		turns = append(turns, clienttest.NewToolTurn(clienttest.NewBashCall("cd ~/"+name)), clienttest.NewToolTurn(clienttest.NewBashCall("rm -r scratch")))
	}
	scenario := newSinglePromptScenario("Remove the scratch directories.", append(turns, clienttest.Turn{Text: "Done."})...)
	scenario.Runs[0].Args = []string{"--add-dir", filepath.Join(env.UserHome, "added"), "--permission-mode", "bypassPermissions"}
	clienttest.RunScenario(t, clienttest.Options{Home: env.UserHome, Env: []string{"IS_SANDBOX=1"}}, scenario)
	if _, err := os.Stat(filepath.Join(env.UserHome, "other/scratch")); err != nil {
		t.Errorf("a directory outside the project was deleted: %v", err)
	}
	if _, err := os.Stat(filepath.Join(env.UserHome, "added/scratch")); err == nil {
		t.Error("a deletion in the added repository was stopped")
	}
}
