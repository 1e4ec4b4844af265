"""Times UBM and i-vector training against bob.learn.em, the toolbox of Su et al., on the same features.

    python benchmarks/training.py ../shared/speech/train

docs/training.md says how to install Bob. Both sides get one thread, the paper's sizes, the same
starting point and the same number of iterations. Their results are compared as well as their times.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from bob.learn.em import GMMMachine, IVectorMachine
from bob.learn.em.ivector import e_step, m_step
from threadpoolctl import threadpool_limits

from voxgate.feature.front_end import FrontEnd
from voxgate.lab.corpus import read_utterances
from voxgate.lab.factor_analysis import TotalVariability
from voxgate.lab.recipe import PAPER
from voxgate.lab.training_set import prepare
from voxgate.models.gmm import Gmm, expand, fit
from voxgate.speaker.cepstra import ubm_frames
from voxgate.speaker.ivector import batch, collect

VARIANCE_FLOOR = 1e-3


def bob_gmm(gmm, iterations=0):
    machine = GMMMachine(
        len(gmm.weights),
        max_fitting_steps=iterations,
        convergence_threshold=None,
        update_variances=True,
        update_weights=True,
    )
    machine.weights, machine.means = gmm.weights.astype(float), gmm.means.astype(float)
    machine.variance_thresholds, machine.variances = VARIANCE_FLOOR, gmm.variances.astype(float)
    return machine


def bob_ubm(start, frames, iterations):
    machine = bob_gmm(start, iterations).fit(frames.astype(float))
    return Gmm.of(machine.weights, machine.means, machine.variances)


def our_ubm(gmm, frames, iterations):
    expanded = expand(frames)
    for _ in range(iterations):
        gmm = gmm.maximise(gmm.statistics(expanded), VARIANCE_FLOOR)
    return gmm


def bob_ivectors(ubm, start, recordings, iterations):
    """Bob's own steps, since its `fit` takes no starting point."""
    machine = IVectorMachine(bob_gmm(ubm), start.shape[2], update_sigma=False)
    machine.dim_c, machine.dim_d = ubm.means.shape
    machine.sigma = machine.ubm.variances
    machine.T = start * np.sqrt(machine.sigma)[:, :, None]
    statistics = [machine.ubm.acc_stats(frames.astype(float)) for frames in recordings]
    for _ in range(iterations):
        m_step(machine, e_step(machine, statistics))
    return np.stack(machine.transform(statistics))


def our_ivectors(ubm, start, recordings, iterations):
    model = TotalVariability(start)
    statistics = batch([collect(ubm, ubm.align(expand(frames))[0], frames) for frames in recordings])
    for _ in range(iterations):
        model = model.improve(statistics, rescale=False)
    return model.extract(statistics)


def race(name, ours, bobs, values, *arguments):
    results, seconds = [], []
    for train in (ours, bobs):
        started = time.process_time()
        results.append(values(train(*arguments)))
        seconds.append(time.process_time() - started)
    difference = np.linalg.norm(results[0] - results[1]) / np.linalg.norm(results[1])
    print(
        f"| {name} | {seconds[0]:.2f} | {seconds[1]:.2f} | {seconds[1] / seconds[0]:.1f} | {difference:.0e} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--recordings", type=int, default=50)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    utterances = read_utterances(options.set)
    chosen = [utterances[index] for index in rng.permutation(len(utterances))[: options.recordings]]
    with tempfile.TemporaryDirectory() as folder:
        examples = prepare(chosen, Path(folder), FrontEnd(mel=False, cepstra=True), conditions=["clean"])
        recordings = [ubm_frames(example.speech(), "wide", paper_framing=True)[0] for example in examples]
    frames = np.concatenate(recordings)
    print(f"{len(recordings)} recordings, {len(frames)} frames\n")
    print("| Training | Voxgate, CPU s | Bob, CPU s | Ratio | Relative difference |\n|---|---|---|---|---|")
    with threadpool_limits(1):
        ubm = fit(frames, PAPER.ubm_components, 2, doubling=True)
        race("UBM", our_ubm, bob_ubm, lambda gmm: gmm.means, ubm, frames, PAPER.ubm_iterations)
        start = rng.standard_normal((*ubm.means.shape, PAPER.rank), np.float32) / 30
        race(
            "I-vectors",
            our_ivectors,
            bob_ivectors,
            np.asarray,
            ubm,
            start,
            recordings,
            PAPER.ivector_iterations,
        )


if __name__ == "__main__":
    main()
