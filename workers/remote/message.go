package remote

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/hookwake/hookwake/events/exchange"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/notify"
	"github.com/hookwake/hookwake/notify/telegram"
	"github.com/hookwake/hookwake/workers/internal/heading"
)

const (
	// A plan is sent in up to maxPlanParts messages of planPartLength UTF-16 units, which leaves room for the fields.
	planPartLength = 3200
	maxPlanParts   = 5
	maxLabelLength = 60

	requestLabel = "Request"

	// A button's data is the request's id, a colon, and one of these or QUESTION.OPTION.
	choiceAllow  = "allow"
	choiceDeny   = "deny"
	choiceSubmit = "submit"
)

// view is the message that has a request's buttons, or its outcome.
type view struct {
	message notify.Message
	buttons [][]telegram.Button
	outcome string
}

// composeParts returns the messages that show a request's input. Only a long plan has more than one.
func (t *requestTracker) composeParts(settings Settings) []notify.Message {
	request := t.request.EscapeText()
	fields := append(heading.ListFields(t.session.Session, settings.OmitText),
		notify.Field{Label: requestLabel, Value: plain.ShortID(request.ID), Code: true},
		notify.Field{Label: "Tool", Value: request.Tool, Code: true},
		notify.Field{Label: "Subagent", Value: request.AgentType})
	bodies := []string{""}
	if !settings.OmitText {
		fields = append(fields, notify.Field{Label: "Reason", Value: t.state.GuardReason})
		bodies[0] = request.Input
	}
	if request.Kind == source.RequestPlan {
		bodies = splitPlan(bodies[0])
	}
	route, _ := settings.LookupProject(request.Location.Project)
	parts := make([]notify.Message, len(bodies))
	for i, body := range bodies {
		title := "Needs you"
		if len(bodies) > 1 {
			title += fmt.Sprintf(" (%d of %d)", i+1, len(bodies))
		}
		parts[i] = notify.Message{Title: heading.FormatTitle(title, request.Location.Project), Fields: fields, Body: strings.TrimSpace(body), To: route}
	}
	return parts
}

// splitPlan cuts text at line ends where it can. A plan that needs too many parts is returned whole, to be truncated.
func splitPlan(text string) []string {
	var parts []string
	start, length := 0, 0
	for i, r := range text {
		length += utf16.RuneLen(r)
		if length > planPartLength || r == '\n' && length > planPartLength*9/10 {
			parts = append(parts, text[start:i])
			start = i
			length = utf16.RuneLen(r)
		}
	}
	if len(parts) >= maxPlanParts {
		return []string{text}
	}
	return append(parts, text[start:])
}

// canAllow reports whether parts show the whole input, with room left for the fields that composeView adds.
func canAllow(request exchange.Request, settings Settings, parts []notify.Message) bool {
	const reservedLength = 120
	return request.Complete && !settings.OmitText && !slices.ContainsFunc(parts, func(part notify.Message) bool {
		part.Command = strings.Repeat("x", reservedLength)
		return !telegram.ShowsWholeBody(part)
	})
}

// composeView returns the last part, with buttons unless there is an outcome.
func (t *requestTracker) composeView(settings Settings, outcome string) view {
	parts := t.composeParts(settings)
	v := view{message: parts[len(parts)-1], outcome: outcome}
	addField := func(label, value string) {
		v.message.Fields = append(slices.Clone(v.message.Fields), notify.Field{Label: label, Value: value})
	}
	newButton := func(label, choice string) telegram.Button {
		return telegram.Button{Label: label, Data: t.request.ID + ":" + choice}
	}
	switch {
	case outcome != "":
		v.message.Title = heading.FormatTitle("Request closed", t.request.Location.Project)
		addField("Outcome", outcome)
	case !t.delivery.CanAllow:
		addField("Note", "The input is masked, cut or omitted here, so only the terminal can approve it. A reply denies with that text.")
		v.buttons = [][]telegram.Button{{newButton("Deny", choiceDeny)}}
	case t.request.Kind == source.RequestQuestion:
		draft := t.readDraft(t.request)
		addField("Reply", fmt.Sprintf("to answer question %d in your own words", findTextTarget(t.request, draft)+1))
		v.buttons = listOptionButtons(t.request.EscapeText().Questions, draft, newButton)
	case t.request.Kind == source.RequestPlan:
		addField("Reply", "to send the plan back with that text")
		v.buttons = [][]telegram.Button{{newButton("Approve", choiceAllow), newButton("Send back", choiceDeny)}}
	default:
		addField("Reply", "to deny with that text")
		v.buttons = [][]telegram.Button{{newButton("Allow", choiceAllow), newButton("Deny", choiceDeny)}}
	}
	return v
}

// listOptionButtons returns a row for each option, and a Submit button if a question takes several.
func listOptionButtons(questions []source.Question, draft []exchange.Choice, newButton func(label, choice string) telegram.Button) [][]telegram.Button {
	var rows [][]telegram.Button
	for i, question := range questions {
		for j, option := range question.Options {
			label := plain.TruncateLine(option.Label, maxLabelLength)
			if len(questions) > 1 || label == "" {
				label = fmt.Sprintf("%d. %s", i+1, label)
			}
			if slices.Contains(draft[i].Options, j) {
				label = "✓ " + label
			}
			rows = append(rows, []telegram.Button{newButton(label, fmt.Sprintf("%d.%d", i, j))})
		}
	}
	if slices.ContainsFunc(questions, func(q source.Question) bool { return q.MultiSelect }) {
		rows = append(rows, []telegram.Button{newButton("Submit", choiceSubmit)})
	}
	return rows
}
