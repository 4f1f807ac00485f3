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

// bundleDir returns a folder to bundle in. Call cleanUp after the functions are added.
func bundleDir(scope constructs.Construct) (dir string, cleanUp func(), err error) {
	if scope.Node().TryGetContext(jsii.String("aws:cdk:disable-asset-staging")) != true {
		// CDK copies each function's files as it is added.
		dir, err = os.MkdirTemp("", "useby-functions-")
		return dir, func() { os.RemoveAll(dir) }, err
	}
	// With --no-staging the template refers to the files in place, so they must not be
	// deleted.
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
		configCopy, bootstrap := filepath.Join(folder, deployment.ConfigFile), filepath.Join(folder, "bootstrap")
		// Lambda's own user must be able to read both, whatever this machine's umask is.
		err := errors.Join(os.Mkdir(folder, 0o755), os.WriteFile(configCopy, configuration, 0o644), os.Chmod(configCopy, 0o644))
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
