package useby

import "time"

// registerTimeout is just under API Gateway's timeout of 30 seconds.
const registerTimeout = 29 * time.Second

// addRegister adds the HTTP API and the function that serves it.
func (u *Useby) addRegister() {
	f := u.addFunction("Register", functionSpec{
		name:        register,
		description: "useby: serves the HTTP API",
		timeout:     registerTimeout,
		environment: u.taskStoreEnvironment(),
	})
	u.RegisterRole = f.Role()
	u.allowTaskStore(f)
	u.addAPI(f)
}
