package notify

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// headers returns one attempt's Standard Webhooks headers. The time is the attempt's,
// since receivers refuse an old one.
func (s *Sender) headers(ctx context.Context, d Destination, id string, body []byte) (http.Header, error) {
	now, header := s.Now(), http.Header{}
	header.Set(webhooks.HeaderWebhookID, id)
	header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if d.Secret == "" {
		return header, nil
	}
	signer, err := s.signer(ctx, d)
	if err != nil {
		return nil, err
	}
	signature, err := signer.Sign(id, now, body)
	header.Set(webhooks.HeaderWebhookSignature, signature)
	return header, err
}

// signer reads a key as the official libraries do, so that one value serves both ends:
// as base64, with or without whsec_. Text that they would refuse is its own bytes.
func (s *Sender) signer(ctx context.Context, d Destination) (*webhooks.Webhook, error) {
	key, err := s.secrets.Secret(ctx, d.Secret)
	if err != nil {
		return nil, err
	}
	if signer, err := webhooks.NewWebhook(key); err == nil {
		return signer, nil
	}
	if strings.HasPrefix(key, "whsec_") {
		return nil, fmt.Errorf("secret %q starts with whsec_, but the rest is not base64: check that it was copied whole", d.Secret)
	}
	return webhooks.NewWebhookRaw([]byte(key))
}
