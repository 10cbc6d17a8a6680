package remote

import (
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/exchange"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/store"
)

const maxSubjectLength = 120

// outcome is what is known to have become of a settled request.
type outcome struct {
	events.Answer
	text  string // replaces the buttons
	final bool
}

// judgeOutcome reports success only from the call's own events, since the coding agent ignores a late decision silently.
func judgeOutcome(request exchange.Request, answer exchange.Answer, receipt *exchange.Receipt, state store.RequestState) outcome {
	result := outcome{final: true, Answer: events.Answer{
		CauseID: request.EventID, Action: answer.Action, By: answer.By, Text: formatAnswerText(request, answer),
		Subject: plain.TruncateLine(request.Tool+" "+strings.Join(strings.Fields(request.Input), " "), maxSubjectLength),
	}}
	isDenial := answer.Action == events.RemoteDenied
	switch {
	case answer.By == "":
	case receipt == nil:
		result.Failure = "the session had stopped waiting"
	case receipt.Failure != "":
		result.Failure = receipt.Failure
	case isDenial && state == store.RequestRan:
		result.Failure = "it was allowed in the terminal first"
	case !isDenial && state == store.RequestRefused:
		result.Failure = "the call was refused, in the terminal or by a rule"
	default:
		result.final = state.IsFinal()
	}
	result.text = result.Describe()
	switch {
	case answer.By == "" || result.Failure != "":
	case !result.final:
		result.text += "; sent to the session"
	case state == store.RequestCancelled:
		result.text += "; the turn then ended without the call's result"
	}
	return result
}

func formatAnswerText(request exchange.Request, answer exchange.Answer) string {
	decision, err := request.Decide(answer)
	if err != nil || answer.Action != events.RemoteAnswer || request.Kind != source.RequestQuestion {
		return answer.Text
	}
	answers := make([]string, len(decision.Answers))
	for i, labels := range decision.Answers {
		answers[i] = strings.Join(labels, ", ")
	}
	return strings.Join(answers, "; ")
}
