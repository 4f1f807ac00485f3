package config

import (
	"regexp"

	"github.com/useby/useby/internal/core/secret"
)

const exampleSecret = "helpdesk-token"

var (
	secretName = regexp.MustCompile(`^[A-Za-z0-9/][A-Za-z0-9/_.@-]{0,255}$`)

	knownToken = regexp.MustCompile(`(?:^|[^A-Za-z0-9])(?:whsec_|xox[a-z]-|gh[opsur]_|github_pat_|glpat-|sk[-_](?:live|test|proj|ant)[-_]|eyJ|AIza|(?:AKIA|ASIA)[A-Z0-9]{16}|[Bb]earer )` +
		`|(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})`)
	longWord = regexp.MustCompile(`[A-Za-z0-9]{16,}`)
	// characterClassChange matches a switch between digits and letters, or from lower case
	// to several capitals. Random tokens have many, and camelCase names have few.
	characterClassChange = regexp.MustCompile(`[0-9][A-Za-z]|[A-Za-z][0-9]|[a-z][A-Z]{2}`)
)

// looksSecret guesses whether text holds a credential: a token in a well-known format,
// or a long word that looks random.
func looksSecret(text string) bool {
	for _, word := range longWord.FindAllString(text, -1) {
		if len(characterClassChange.FindAllString(word, 4)) == 4 {
			return true
		}
	}
	return knownToken.MatchString(text)
}

// secretNames holds the secret names read so far, by their environment variables.
type secretNames map[string]*node

func (seen secretNames) read(v value) string {
	name, ok := v.scalar(exampleSecret)
	if !ok {
		return ""
	}
	if looksSecret(name) || !secretName.MatchString(name) {
		v.fail("this looks like a secret's value, or at least is not a name; write a name of letters, digits and -_./@, such as %s, "+
			"and keep the value in Secrets Manager or in %s", exampleSecret, secret.EnvVar(exampleSecret))
		return ""
	}
	variable := secret.EnvVar(name)
	if other, taken := seen[variable]; taken && other.text != name {
		v.fail("%q and %q on line %d would both be read from %s; rename one", name, other.text, other.at.line, variable)
		return ""
	}
	seen[variable] = v.node
	return name
}
