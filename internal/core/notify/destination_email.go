package notify

import "context"

func (s *Sender) sendEmail(ctx context.Context, m message) error {
	return s.Mail(ctx, m.subject, m.details+"\n"+m.commands)
}
