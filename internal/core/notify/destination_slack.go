package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// slackMessage turns off everything that Slack would read into text. The switches
// are sent although they are false, since some are on by default.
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
	// linkable matches where a bare mention, URL or domain name would be noticed.
	linkable = regexp.MustCompile(`@|:/|\.\pL`)
)

// defuse breaks each of those with a word joiner, which does not show. An incoming
// webhook is not promised to heed every switch.
func defuse(s string) string {
	return linkable.ReplaceAllStringFunc(s, func(found string) string { return found[:1] + "\u2060" + found[1:] })
}

func (m message) forSlack() ([]byte, error) {
	words := defuse(m.subject+"\n\n"+m.story) + "\n" + m.commands
	return json.Marshal(slackMessage{Text: slackEscaper.Replace(words), Parse: "none"})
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
