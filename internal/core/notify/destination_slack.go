package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

func (s *Sender) sendSlack(ctx context.Context, d Destination, m message) error {
	address, err := s.slackURL(ctx, d)
	if err != nil {
		return err
	}
	body, err := m.forSlack()
	if err != nil {
		return err
	}
	err = s.post(ctx, address, http.Header{}, body)
	if rejected, ok := errors.AsType[*statusError](err); ok {
		if reason := bytes.TrimSpace(rejected.body); slackReason.Match(reason) {
			return fmt.Errorf("%w: %s", err, reason)
		}
	}
	return err
}

// slackReason matches Slack's name for an error, such as channel_is_archived. Any other
// reply is left out, because a proxy's error page may quote the secret address.
var slackReason = regexp.MustCompile(`^[a-z_]{1,64}$`)

// slackMessage turns off all of Slack's text formatting. The flags are sent even though
// they are false, because some default to true.
type slackMessage struct {
	Text        string `json:"text"`
	Markup      bool   `json:"mrkdwn"`
	Parse       string `json:"parse"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`
}

var (
	// slackEscaper covers the characters of Slack's mentions and links, such as <!channel>.
	slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	// linkable matches text that Slack would turn into a mention or a link.
	linkable = regexp.MustCompile(`@|:/|\.\pL`)
)

// breakLinks inserts an invisible word joiner into each match of linkable, because an
// incoming webhook may ignore some of the flags.
func breakLinks(s string) string {
	return linkable.ReplaceAllStringFunc(s, func(found string) string { return found[:1] + "\u2060" + found[1:] })
}

// slackLink marks a link, because Slack is told not to look for any. A "|" would start its label.
func slackLink(page string) string {
	return "<" + slackEscaper.Replace(strings.ReplaceAll(page, "|", "%7C")) + ">"
}

func (m message) forSlack() ([]byte, error) {
	text := slackEscaper.Replace(breakLinks(m.subject+"\n\n"+m.details)) + "\n" + formatLinks(m.links, slackLink) + slackEscaper.Replace(m.commands)
	return json.Marshal(slackMessage{Text: text, Parse: "none"})
}

func (s *Sender) slackURL(ctx context.Context, d Destination) (string, error) {
	address, err := s.secrets.Secret(ctx, d.SlackSecret)
	if err != nil {
		return "", err
	}
	if u, err := url.Parse(address); err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" {
		return "", fmt.Errorf("secret %q is not an address: it must hold the incoming webhook's URL, such as https://hooks.slack.com/services/..., and nothing else", d.SlackSecret)
	}
	return address, nil
}
