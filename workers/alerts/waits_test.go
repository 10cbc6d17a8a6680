package alerts

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/contexts/contextstest"
)

type fields = map[string]any

// appendPayload appends a hook event whose fields need not be strings.
func (f *fixture) appendPayload(session string, kind events.Kind, payload fields) events.Event {
	event := contextstest.NewHookEvent(session, kind, f.now, nil)
	var err error
	event.Data, err = json.Marshal(payload)
	check(f.T, err)
	return f.Append(event)
}

// composeText returns the text of an event's alert, or "".
func (f *fixture) composeText(event events.Event) string {
	a, err := composeAlert(f.T.Context(), f.Client(), f.settings, event)
	check(f.T, err)
	if a == nil {
		return ""
	}
	return a.message.Text()
}

func (f *fixture) notifyAndCompose(session, notificationType string) string {
	return f.composeText(f.appendPayload(session, events.Notification, fields{"notification_type": notificationType}))
}

func TestCompose_GivesOneAlertForEachWait(t *testing.T) {
	f := newFixture(t)
	for name, test := range map[string]struct {
		duration       time.Duration
		taskType       string
		lastHook       events.Kind
		expectedPrefix string
	}{
		"short turn":          {time.Second, "", events.Stop, "Waiting for input"},
		"long turn":           {time.Hour, "", events.Stop, "Long turn done"},
		"failed turn":         {time.Second, "", events.StopFailure, "Turn failed"},
		"background shell":    {time.Hour, "shell", events.Stop, "Long turn done"},
		"idle teammate":       {time.Second, "teammate", events.Stop, "Waiting for input"},
		"background subagent": {time.Hour, "subagent", events.Stop, ""},
	} {
		for range 2 {
			stop := fields{"last_assistant_message": "Shall I go ahead?"}
			if test.lastHook == events.Stop {
				stop["last_assistant_message"] = strings.Repeat("Détails. ", 500) + "Shall I go ahead?"
			}
			if test.taskType != "" {
				stop["background_tasks"] = []fields{{"type": test.taskType, "status": "running"}}
			}
			f.appendPayload(name, events.UserPromptSubmit, fields{"prompt": "fix it"})
			f.now = f.now.Add(test.duration)
			stopID := f.appendPayload(name, test.lastHook, stop).ID
			marker := f.Append(events.New(events.TurnSettled, "marker"+stopID, name, events.Marker{CauseID: stopID}))
			texts := []string{f.composeText(marker), f.notifyAndCompose(name, "idle_prompt"), f.notifyAndCompose(name, "idle_prompt")}
			texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" })
			if test.expectedPrefix == "" && len(texts) == 0 {
				continue
			}
			if len(texts) != 1 || !strings.HasPrefix(texts[0], test.expectedPrefix+" · shop") || !strings.HasSuffix(texts[0], "Shall I go ahead?") {
				t.Errorf("%s: alerts = %q", name, texts)
			}
		}
	}
}

func TestCompose_NamesRequestedCallAmongParallelCalls(t *testing.T) {
	f := newFixture(t)
	appendCall := func(kind events.Kind, agent, id, path string) {
		f.appendPayload("s", kind, fields{"agent_id": agent, "agent_type": "Explore", "tool_name": "Read", "tool_use_id": id, "tool_input": fields{"file_path": path}})
	}
	f.appendPayload("s", events.UserPromptSubmit, fields{"prompt": "fix it"})
	f.appendPayload("s", events.PreToolUse, fields{"tool_name": "Agent", "tool_use_id": "spawn"})
	appendCall(events.PreToolUse, "", "main", "/second")
	for _, name := range []string{"first", "second", "third"} {
		appendCall(events.PreToolUse, "a1", name, "/"+name)
	}
	appendCall(events.PermissionRequest, "a1", "", "/second")
	if text := f.notifyAndCompose("s", "permission_prompt"); !strings.HasSuffix(text, "Read: /second\nIn the subagent Explore") {
		t.Errorf("alert = %q", text)
	}
	if text := f.notifyAndCompose("s", "permission_prompt"); text != "" {
		t.Errorf("a repeated notification gave %q", text)
	}
	appendCall(events.PostToolUse, "", "main", "/second")
	appendCall(events.PostToolUse, "a1", "first", "/first")
	if state := f.GetSession("s").State; state != store.Waiting {
		t.Errorf("after other calls ended, state = %s", state)
	}
	appendCall(events.PostToolUse, "a1", "second", "/second")
	if state := f.GetSession("s").State; state != store.Working {
		t.Errorf("after the call ended, state = %s", state)
	}
}

func TestCompose_ListsOptionsAndInterruptEndsQuestion(t *testing.T) {
	f := newFixture(t)
	f.appendPayload("s", events.UserPromptSubmit, fields{"prompt": "fix it"})
	f.appendPayload("s", events.PermissionRequest, fields{"tool_name": "AskUserQuestion", "tool_input": fields{"questions": []fields{
		{"question": "Which database?", "options": []fields{{"label": "Postgres", "description": "Joins"}, {"label": "Redis"}}},
	}}})
	if text := f.notifyAndCompose("s", "permission_prompt"); !strings.HasSuffix(text, "Which database?\n- Postgres: Joins\n- Redis") {
		t.Errorf("alert = %q", text)
	}
	f.appendPayload("s", events.Interrupt, fields{"source": "user", "reason": "permission_denied"})
	if session := f.GetSession("s"); session.State != store.Idle || session.Activity.LastTurnOutcome != events.Interrupted {
		t.Errorf("after the interrupt, session = %+v", session)
	}
}
