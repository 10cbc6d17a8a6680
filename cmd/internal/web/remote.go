package web

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/exchange"
	"github.com/hookwake/hookwake/store"
)

const pageSender = "the web page"

var errRemoteOff = badRequestError{errors.New("remote answers are off; set enabled = true under [remote] in config.toml")}

// requestForm is an open request on the Now page. Its text comes from the hook's file, never from the log.
type requestForm struct {
	exchange.Request
	GuardReason string
}

// addRemoteForms adds the forms that answer a card's session.
func (request *requestContext) addRemoteForms(card *sessionCard, open []exchange.Request) {
	for _, pending := range open {
		if pending.Session == card.ID {
			reason := card.Activity.FindRequest(pending.EventID).GuardReason
			card.Requests = append(card.Requests, requestForm{pending.EscapeText(), reason})
		}
	}
	card.TakesPrompt = card.State == store.Idle && card.Host == request.Log.Host && request.Home.Exchange().HasListener(card.AgentProcess)
}

func handleAnswer(_ context.Context, request *requestContext) error {
	if !request.Settings().Remote.Enabled {
		return errRemoteOff
	}
	files := request.Home.Exchange()
	pending := files.ReadRequest(request.form.Get("id"))
	if pending == nil {
		return badRequestError{exchange.ErrNotOpen}
	}
	answer := exchange.Answer{Action: events.RemoteAction(request.form.Get("action")), By: pageSender}
	if answer.Action == events.RemoteDenied {
		answer.Text = strings.TrimSpace(request.form.Get("text"))
	}
	for i, question := range pending.Questions {
		choice := exchange.Choice{Text: strings.TrimSpace(request.form.Get(fmt.Sprint("text", i)))}
		for _, value := range request.form[fmt.Sprint("option", i)] {
			index, err := strconv.Atoi(value)
			if err != nil {
				return badRequestError{fmt.Errorf("option%d must be a whole number, not %q", i, value)}
			}
			choice.Options = append(choice.Options, index)
		}
		if choice.Text != "" && !question.MultiSelect {
			choice.Options = nil // a radio button cannot be cleared
		}
		answer.Choices = append(answer.Choices, choice)
	}
	if err := files.AnswerRequest(pending.ID, answer); err != nil {
		return badRequestError{err}
	}
	return request.redirect("./")
}

func handlePrompt(ctx context.Context, request *requestContext) error {
	if !request.Settings().Remote.Enabled {
		return errRemoteOff
	}
	session, err := request.store.GetSession(ctx, request.form.Get("id"))
	if err != nil {
		return err
	}
	if !session.State.Live() || session.Host != request.Log.Host {
		return badRequestError{errors.New("that session is not running on this machine")}
	}
	prompt := exchange.Prompt{ID: exchange.NewID(), Session: session.ID, AgentProcess: session.AgentProcess, Text: request.form.Get("text"), By: pageSender}
	if err := request.Home.Exchange().QueuePrompt(prompt); err != nil {
		return badRequestError{err}
	}
	return request.redirect("./")
}
