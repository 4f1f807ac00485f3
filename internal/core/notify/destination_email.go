package notify

import "context"

func (s *Sender) sendEmail(ctx context.Context, m message) error {
	links := formatLinks(m.links, func(page string) string { return page })
	return s.Mail(ctx, m.subject, m.details+"\n"+links+m.commands)
}
