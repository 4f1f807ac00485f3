package task

// The safeguard tests in testkit/simulation build these into a broken useby. They are
// here so that the compiler checks them, and a rename reaches them.

func (r *Record) MutantIsWaiting() bool { return waiting(r.LastObserved.State) }

func (r *Record) MutantIsSilentAnswer() bool {
	return r.MutantIsWaiting() && r.LastObserved.Recent.Parts&statusParts == 0
}

func (r *Record) MutantIsNoise() bool { return r.LastObserved.Recent.Noise }

func (r *Record) MutantEscalateRefusal() { r.noteStillRunning(r.LastObserved.At) }

func (p Part) MutantIsHistory() bool { return p == PartHistory }
