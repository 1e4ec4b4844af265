"""The HMM keyword/filler engine of Chiu, Fan and Lin. docs/hmm.md lists where it departs from the paper."""
