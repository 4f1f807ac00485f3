package useby

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/useby/useby/internal/aws/deployment"
)

// workFolder returns a folder to bundle in, and what to call once the functions are added.
func workFolder(scope constructs.Construct) (dir string, release func(), err error) {
	if scope.Node().TryGetContext(jsii.String("aws:cdk:disable-asset-staging")) != true {
		// CDK copies each function's files as it is added.
		dir, err = os.MkdirTemp("", "useby-functions-")
		return dir, func() { os.RemoveAll(dir) }, err
	}
	// Under --no-staging the template points at the files where they lie.
	assets, err := filepath.Abs(*awscdk.Stage_Of(scope).AssetOutdir())
	if err != nil {
		return "", nil, err
	}
	dir, err = os.MkdirTemp(assets, "useby-functions-")
	return dir, func() {}, err
}

// bundle makes a folder in dir for each named function, holding its bootstrap and
// the configuration, and returns the folders by name. Like CDK's own bundling, it
// compiles nothing for a command that deploys nothing, such as `cdk destroy`.
func bundle(scope constructs.Construct, dir, configFile string, names ...string) (map[string]string, error) {
	configuration, err := os.ReadFile(configFile)
	if err != nil {
		return nil, err
	}
	built, needed := filepath.Join(dir, "built"), *awscdk.Stack_Of(scope).BundlingRequired()
	if needed {
		if err := compile(built, names...); err != nil {
			return nil, err
		}
	}
	folders := map[string]string{}
	for _, name := range names {
		folder := filepath.Join(dir, name)
		settings, bootstrap := filepath.Join(folder, deployment.ConfigFile), filepath.Join(folder, "bootstrap")
		// Lambda's own user must be able to read both, whatever the umask here.
		err := errors.Join(os.Mkdir(folder, 0o755), os.WriteFile(settings, configuration, 0o644), os.Chmod(settings, 0o644))
		if err == nil && needed {
			err = errors.Join(os.Rename(filepath.Join(built, name), bootstrap), os.Chmod(bootstrap, 0o755))
		}
		if err != nil {
			return nil, err
		}
		folders[name] = folder
	}
	return folders, nil
}
