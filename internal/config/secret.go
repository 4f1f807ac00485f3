package config

import (
	"regexp"

	"github.com/useby/useby/internal/core/secret"
)

const exampleSecret = "helpdesk-token"

var (
	secretName = regexp.MustCompile(`^[A-Za-z0-9/][A-Za-z0-9/_.@-]{0,255}$`)
	secretKey  = regexp.MustCompile(`^[\w/.@:-]([\w/.@: -]{0,126}[\w/.@:-])?$`)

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

// secretNames holds the references to secrets read so far, by their environment variables.
type secretNames map[string]*node

// read returns a reference to a secret: NAME, or NAME#KEY.
func (seen secretNames) read(v value) string {
	ref, ok := v.scalar(exampleSecret)
	if !ok {
		return ""
	}
	name, key := secret.Split(ref)
	if looksSecret(ref) || !secretName.MatchString(name) {
		v.fail("this looks like a secret's value, or at least is not a name; write a name of letters, digits and -_./@, such as %s, "+
			"or NAME#KEY for one key of a JSON secret, and keep the value in Secrets Manager or in %s", exampleSecret, secret.EnvVar(exampleSecret))
		return ""
	}
	if ref != name && !secretKey.MatchString(key) {
		v.fail(`after "#", write one key of the secret's JSON, of letters, digits, spaces and -_./@:, as in %s#token`, exampleSecret)
		return ""
	}
	variable := secret.EnvVar(name)
	if other, taken := seen[variable]; taken {
		if otherName, _ := secret.Split(other.text); otherName != name {
			v.fail("%q and %q on line %d would both be read from %s; rename one", name, otherName, other.at.line, variable)
			return ""
		}
	}
	seen[variable] = v.node
	return ref
}
