package remote

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/exchange"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/notify/telegram"
)

var errUnknownButton = errors.New("this request has no such button")

// describeSender names a person in the record of an answer. Only the id is authenticated.
func describeSender(user telegram.User) string {
	const maxNameLength = 40
	name := plain.TruncateLine(cmp.Or(user.Username, user.FirstName), maxNameLength)
	return strings.TrimSuffix(fmt.Sprintf("Telegram user %d (%s)", user.ID, name), " ()")
}

// includes reports whether message can be one of those that were sent for the request.
func (d delivery) includes(message telegram.MessageRef) bool {
	return d.ChatID == message.ChatID && (d.Unconfirmed || slices.Contains(d.MessageIDs, message.ID))
}

// applyPress applies a paired user's press, and returns what to tell them.
func (w *Worker) applyPress(update telegram.Update) (string, error) {
	id, choice, _ := strings.Cut(update.Data, ":")
	request := w.Files.ReadRequest(id)
	sent := w.readDelivery(id)
	if request == nil || !sent.includes(update.Message) || !w.Files.IsOpen(*request) {
		return "", exchange.ErrNotOpen
	}
	answer := exchange.Answer{By: describeSender(update.From)}
	switch {
	case choice == choiceDeny:
		answer.Action = events.RemoteDenied
	case !sent.CanAllow: // a press can carry any data, not only that of a button
		return "", exchange.ErrIncomplete
	case choice == choiceAllow:
		answer.Action = events.RemoteAllowed
	case choice == choiceSubmit:
		answer.Action = events.RemoteAnswer
		answer.Choices = w.readDraft(*request)
	default:
		return w.selectOption(*request, choice, answer.By)
	}
	return "Sent.", w.Files.AnswerRequest(id, answer)
}

func (w *Worker) selectOption(request exchange.Request, choice, sender string) (string, error) {
	var questionIndex, optionIndex uint
	_, err := fmt.Sscanf(choice, "%d.%d", &questionIndex, &optionIndex)
	if err != nil || questionIndex >= uint(len(request.Questions)) || optionIndex >= uint(len(request.Questions[questionIndex].Options)) {
		return "", errUnknownButton
	}
	draft := w.readDraft(request)
	selected := &draft[questionIndex]
	position, isSelected := slices.BinarySearch(selected.Options, int(optionIndex))
	switch {
	case !request.Questions[questionIndex].MultiSelect:
		*selected = exchange.Choice{Options: []int{int(optionIndex)}}
	case isSelected:
		selected.Options = slices.Delete(selected.Options, position, position+1)
	default:
		selected.Options = slices.Insert(selected.Options, position, int(optionIndex))
	}
	return "Selected.", w.saveDraft(request, draft, sender)
}

// findRepliedRequest returns the open request whose message was replied to, or nil.
func (w *Worker) findRepliedRequest(quoted telegram.Quoted) *exchange.Request {
	for _, request := range w.Files.ListOpenRequests() {
		sent := w.readDelivery(request.ID)
		namesRequest := strings.Contains(quoted.Text, "\n"+requestLabel+": "+plain.ShortID(request.ID))
		if sent.includes(quoted.MessageRef) && (namesRequest || slices.Contains(sent.MessageIDs, quoted.ID)) {
			return &request
		}
	}
	return nil
}

// applyReply answers a question with text, or denies any other request with it.
func (w *Worker) applyReply(request exchange.Request, text, sender string) error {
	if request.Kind != source.RequestQuestion || len(request.Questions) == 0 || !w.readDelivery(request.ID).CanAllow {
		return w.Files.AnswerRequest(request.ID, exchange.Answer{Action: events.RemoteDenied, By: sender, Text: text})
	}
	draft := w.readDraft(request)
	draft[findTextTarget(request, draft)].Text = text
	return w.saveDraft(request, draft, sender)
}

// readDraft returns the choices so far, one for each question.
func (w *Worker) readDraft(request exchange.Request) []exchange.Choice {
	draft := make([]exchange.Choice, len(request.Questions))
	if saved := exchange.ReadJSON[[]exchange.Choice](w.Files.RequestPath(request.ID, draftFileName)); saved != nil {
		copy(draft, *saved)
	}
	return draft
}

// saveDraft answers the request once no question can take another choice.
func (w *Worker) saveDraft(request exchange.Request, draft []exchange.Choice, sender string) error {
	if findTextTarget(request, draft) < 0 {
		return w.Files.AnswerRequest(request.ID, exchange.Answer{Action: events.RemoteAnswer, By: sender, Choices: draft})
	}
	return exchange.WriteJSON(w.Files.RequestPath(request.ID, draftFileName), draft)
}

// findTextTarget returns the question that free text answers: the first without an answer, or else the first that takes
// several and has no text yet. It returns -1 if there is none.
func findTextTarget(request exchange.Request, draft []exchange.Choice) int {
	if index := slices.IndexFunc(draft, exchange.Choice.IsEmpty); index >= 0 {
		return index
	}
	for i, question := range request.Questions {
		if question.MultiSelect && draft[i].Text == "" {
			return i
		}
	}
	return -1
}
