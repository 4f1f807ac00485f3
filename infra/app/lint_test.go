package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/useby/useby/internal/testkit/tools"
)

func TestTheAWSSolutionsRulesHold(t *testing.T) {
	always := []string{
		"S1 LogBucket", "S1 FailedBatches", "S1 QueryResults",
		"IAM5 Recorder/Role/DefaultPolicy", "IAM5 Notifier/Role/DefaultPolicy", "IAM5 Compactor/Role/DefaultPolicy",
		"APIG4 Api/GET--healthz", "APIG4 Api/GET--openapi.json", "APIG4 Api/GET--.well-known--useby.json",
	}
	for s, suppressed := range map[*stack][]string{
		plain: {"SQS3 FailedDeliveries"},
		full:  {"IAM5 Sweeper/Role/DefaultPolicy", "APIG4 Api/POST--v1--push--{id}"},
	} {
		report := readJSON[struct {
			Lines []struct{ RuleID, ResourceID, Compliance, ExceptionReason, RuleInfo string }
		}](t, s.file(t, "AwsSolutions--useby-NagReport.json"))
		var got []string
		for _, line := range report.Lines {
			finding := strings.NewReplacer("AwsSolutions-", "", "useby/Useby/", "", "/Resource", "").Replace(line.RuleID + " " + line.ResourceID)
			switch {
			case line.Compliance == "Suppressed" && line.ExceptionReason != "":
				got = append(got, finding)
			case line.Compliance != "Compliant":
				t.Errorf("%s: %s is %s: %s", s.name, finding, line.Compliance, line.RuleInfo)
			}
		}
		slices.Sort(got)
		equal(t, "suppressed in "+s.name, slices.Compact(got), append(suppressed, always...))
	}
}

// cfn-lint checks each property against AWS's schemas, and looks for circular dependencies.
func TestCfnLintPasses(t *testing.T) {
	python, err := tools.Find("cfn-lint/bin/python")
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), python, "-I", "-c", "import sys; from cfnlint.runner import main; sys.exit(main())",
		"--template", plain.file(t, templateFile), full.file(t, templateFile),
		"--regions", "us-east-1", "eu-west-2",
		// CDK makes a function depend on the role that it also refers to. That is redundant, and harmless.
		"--ignore-checks", "W3005",
	)
	// Nothing is inherited, so the user's own settings cannot change the result.
	cmd.Dir, cmd.Env = t.TempDir(), []string{"HOME=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true"}
	if printed, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, printed)
	}
}
