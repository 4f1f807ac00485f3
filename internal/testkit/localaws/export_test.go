//go:build !quick

package localaws

import (
	"bytes"
	"context"
)

// DeployWithout is like Deploy, but removes an action from every policy of the template.
func (s *Stack) DeployWithout(ctx context.Context, config, action string) error {
	synthesised, err := synthesise(ctx, s.dir, config)
	if err != nil {
		return err
	}
	for _, id := range synthesised.IDs(typePolicy) {
		policy := synthesised.Resources[id]
		policy.Properties = bytes.ReplaceAll(policy.Properties, []byte(`"`+action+`"`), []byte(`"none:None"`))
		synthesised.Resources[id] = policy
	}
	return (&deployer{Stack: s, assembly: synthesised}).deploy(ctx)
}
