package localaws

import (
	"bytes"
	"context"
)

// DeployWithout is Deploy, with an action struck from every policy of the template.
func (r *Stack) DeployWithout(ctx context.Context, config, action string) error {
	synthesised, err := synthesise(ctx, r.dir, config)
	if err != nil {
		return err
	}
	for _, id := range synthesised.IDs(typePolicy) {
		policy := synthesised.Resources[id]
		policy.Properties = bytes.ReplaceAll(policy.Properties, []byte(`"`+action+`"`), []byte(`"none:None"`))
		synthesised.Resources[id] = policy
	}
	return (&deployer{Stack: r, assembly: synthesised}).deploy(ctx)
}
