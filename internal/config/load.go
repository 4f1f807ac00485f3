package config

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Load reads and validates the file at path. See [Parse].
func Load(path string) (*Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the configuration: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading the configuration: %w", err)
	}
	return Parse(path, data)
}

// Parse validates the contents of a useby.yaml and fills in its defaults. Its error is
// an [*Error], which lists every fault and uses name as the file's path.
func Parse(name string, data []byte) (*Config, error) {
	var found faults
	source := normalizeText(data, &found)
	if len(found) > 0 {
		return nil, found.asError(name)
	}
	root := parseTree(source, &found)
	if root == nil {
		return nil, found.asError(name)
	}
	config := readConfig(value{node: root, faults: &found})
	if len(found) > 0 {
		return nil, found.asError(name)
	}
	if dir := &config.Serve.SecretsDir; *dir != "" && !filepath.IsAbs(*dir) {
		// Every command then finds the same folder, wherever it is run.
		*dir = filepath.Join(filepath.Dir(name), *dir)
	}
	return config, nil
}

func readConfig(file value) *Config {
	top := file.section(topKeys)
	secrets := secretNames{}
	config := &Config{Policies: readPolicies(top.get("policies"))}
	config.Agents = readAgents(top.get("agents"), config.Policies, secrets)
	config.Notify = readNotify(top.get("notify"), config.Agents, secrets)
	config.Console = readConsole(top.get("console").withContext("console").section(consoleKeys))
	config.AWS = readAWS(top.get("aws").withContext("aws").section(awsKeys))
	config.Serve = readServe(top.get("serve").withContext("serve").section(serveKeys), secrets)
	return config
}
