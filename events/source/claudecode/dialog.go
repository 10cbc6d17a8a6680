package claudecode

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
)

const planTool = "ExitPlanMode"

var _ source.Dialogs = Source{}

// DecodeRequest implements source.Dialogs.
func (Source) DecodeRequest(payload []byte) source.Request {
	fields := gjson.ParseBytes(payload)
	input := fields.Get("tool_input")
	request := source.Request{Kind: source.RequestPermission, Tool: fields.Get("tool_name").Str}
	switch {
	case ClassifyTool(request.Tool) == transcript.ToolQuestion:
		request.Kind = source.RequestQuestion
		request.Questions = decodeQuestions(input)
		request.Input = source.FormatQuestions(request.Questions)
	case request.Tool == planTool:
		request.Kind = source.RequestPlan
		request.Input = joinLines(input.Get("plan").Str, formatArguments(input, "plan"))
	default:
		request.Input = formatArguments(input, "")
	}
	return request
}

func decodeQuestions(input gjson.Result) []source.Question {
	var questions []source.Question
	for _, item := range input.Get("questions").Array() {
		question := source.Question{Text: item.Get("question").Str, MultiSelect: item.Get("multiSelect").Bool()}
		for _, option := range item.Get("options").Array() {
			question.Options = append(question.Options, source.Option{Label: option.Get("label").Str, Description: option.Get("description").Str})
		}
		questions = append(questions, question)
	}
	return questions
}

// formatArguments lists every argument but omittedName. A value's further lines are indented, so that they cannot
// imitate another argument.
func formatArguments(input gjson.Result, omittedName string) string {
	var lines []string
	input.ForEach(func(key, value gjson.Result) bool {
		if omittedName == "" || key.Str != omittedName {
			lines = append(lines, strings.ReplaceAll(key.Str+": "+cmp.Or(value.Str, value.Raw), "\n", "\n  "))
		}
		return true
	})
	return strings.Join(lines, "\n")
}

type permissionDecision struct {
	Behavior     string                     `json:"behavior"`
	Message      string                     `json:"message,omitempty"`
	UpdatedInput map[string]json.RawMessage `json:"updatedInput,omitzero"`
}

// EncodeDecision implements source.Dialogs. It never sets "interrupt", which would abort a call that the user has just
// approved in the terminal.
func (s Source) EncodeDecision(payload []byte, decision source.Decision) []byte {
	encoded := permissionDecision{Behavior: "allow"}
	request := s.DecodeRequest(payload)
	switch {
	case !decision.Allow:
		encoded = permissionDecision{Behavior: "deny", Message: decision.Message}
	case request.Kind == source.RequestPlan: // an allow without updatedInput is ignored for plans and questions
		encoded.UpdatedInput = map[string]json.RawMessage{}
	case request.Kind == source.RequestQuestion:
		answers := map[string]string{}
		for i, answer := range decision.Answers[:min(len(decision.Answers), len(request.Questions))] {
			answers[request.Questions[i].Text] = strings.Join(answer, ", ")
		}
		encodedAnswers, _ := json.Marshal(answers)
		questions := gjson.GetBytes(payload, "tool_input.questions").Raw
		encoded.UpdatedInput = map[string]json.RawMessage{"questions": json.RawMessage(questions), "answers": encodedAnswers}
	}
	output, _ := json.Marshal(map[string]any{"hookSpecificOutput": map[string]any{"hookEventName": s.HookName(events.PermissionRequest), "decision": encoded}})
	return append(output, '\n')
}

// DefersDialog implements source.Dialogs. Only a subagent's metadata file says that it runs in the foreground.
func (Source) DefersDialog(hook source.HookEvent) bool {
	if hook.Agent == "" {
		return false
	}
	path := filepath.Join(strings.TrimSuffix(hook.TranscriptPath, transcriptSuffix), subagentsDirName, "agent-"+hook.Agent+".meta.json")
	metadata, _ := checkout.ReadRegularFile(path, maxMetadataSize)
	return gjson.GetBytes(metadata, "requestShape").Str != "foreground"
}

// ReadDialogState implements source.Dialogs. Claude Code keeps each process's status in sessions/PID.json, beside the
// projects directory. That format is not published, so anything unexpected gives the unknown state.
func (Source) ReadDialogState(transcriptPath string, pid int) source.DialogState {
	path := filepath.Join(transcriptPath, "..", "..", "..", "sessions", strconv.Itoa(pid)+".json")
	content, _ := checkout.ReadRegularFile(path, maxMetadataSize)
	status := gjson.GetBytes(content, "status").Str
	if status == "" || !gjson.ValidBytes(content) {
		return source.DialogState{}
	}
	return source.DialogState{Open: status == "waiting", ChangedAt: time.UnixMilli(gjson.GetBytes(content, "statusUpdatedAt").Int())}
}

// ConfigDirVariable implements source.Relocatable.
func (Source) ConfigDirVariable() string { return "CLAUDE_CONFIG_DIR" }

// isAwaitedTask reports whether a turn is unfinished while a background task of that type runs. A shell or a monitor
// can run for hours, and a teammate is listed as running even while it is idle.
func isAwaitedTask(taskType string) bool {
	return taskType != "shell" && taskType != "monitor" && taskType != "teammate"
}
