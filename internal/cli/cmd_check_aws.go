package cli

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/useby/useby/internal/aws/agentcore"
	"github.com/useby/useby/internal/config"
)

var (
	callerAccount = regexp.MustCompile(`^arn:[a-z-]+:iam::(\d{12}):`)
	apiGatewayURL = regexp.MustCompile(`^https://[a-z0-9]+\.execute-api\.[a-z0-9-]+\.amazonaws\.com`)
)

const privateDNS = "an execute-api endpoint with private DNS"

// printAWSNotes explains the limits of AWS that apply to a configuration. A deploy reports
// none of them.
func (s *styledWriter) printAWSNotes(cfg *config.Config) {
	var rows detailRows
	if cfg.AWS.JWT != nil {
		rows.add("jwt", plain, "API Gateway accepts only tokens signed with RSA, such as RS256.")
	} else if accounts := callerAccounts(cfg); len(accounts) > 1 {
		rows.add("callers", yellow, fmt.Sprintf("They are in accounts %s, but only the stack's own can call the API. "+
			"The others must assume a role there; list that role.", strings.Join(accounts, " and ")))
	}
	if cfg.AWS.VPC != nil && cfg.Pushes() {
		rows.add("push", plain, "An agent cannot push from a VPC that has "+privateDNS+".")
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Agents)) {
		agent := cfg.Agents[name]
		if cfg.AWS.VPC != nil && apiGatewayURL.MatchString(agent.URL) {
			rows.add(name, plain, "If its API is public, calls get 403 while aws.vpc has "+privateDNS+".")
		}
		if agentcore.Signs(agent) {
			rows.addAgentCoreNotes(agent)
		}
	}
	if len(rows) > 0 {
		s.printLine(bold, "On AWS")
		s.printTable(2, rows)
		s.blankLine()
	}
}

func callerAccounts(cfg *config.Config) []string {
	accounts := map[string]bool{}
	for _, agent := range cfg.Agents {
		for _, caller := range agent.Callers {
			if match := callerAccount.FindStringSubmatch(caller); match != nil {
				accounts[match[1]] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(accounts))
}

func (rows *detailRows) addAgentCoreNotes(agent config.Agent) {
	needed, err := agentcore.Permissions(agent)
	if err != nil && agent.Auth.RoleARN == "" {
		rows.add(agent.Name, yellow, fmt.Sprintf("The stack grants no access, because %v. Grant it to the sweeper's role, or set roleArn.", err))
	}
	grant := "The stack grants the sweeper"
	if agent.Auth.RoleARN != "" {
		grant = "Its roleArn needs"
	}
	for _, p := range needed {
		rows.add(agent.Name, plain, fmt.Sprintf("%s %s on %s", grant, p.Action, strings.Join(p.Resources, " and ")))
	}
	if err == nil && !agentcore.TakesHeader(agent, agentcore.SessionHeader) {
		rows.add(agent.Name, yellow, "Tasks that only their session holds will be lost; add "+agentcore.SessionHeader+" to taskHeaders.")
	}
}
