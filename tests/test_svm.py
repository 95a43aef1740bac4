import numpy as np
import pytest
from libsvm import svmutil

from digitkern.base.errors import UserError
from digitkern.base.spool import Spool
from digitkern.numerics import adaptation, calibration, solver, subspace, svm, working_set
from digitkern.numerics.kernels import Kernel, fit_scaling
from digitkern.numerics.working_set import Trainer


def blobs(count=600, classes=3, spread=0.6, width=10):
    rng = np.random.default_rng(0)
    centres, labels = rng.standard_normal((classes, width)), np.arange(count) % classes
    vectors = centres[labels] * spread + rng.standard_normal((count, width))
    return (vectors / np.sqrt(width)).astype(np.float32), labels


def fit(rows, labels, kernel, scheme="ovr", cost=1.0):
    trainer = Trainer(rows, kernel, cost, jobs=2)
    coding = svm.coding_matrix(labels.max() + 1, scheme)
    problems = trainer.fit(labels, coding, np.arange(len(labels)))
    return trainer.machine(problems), problems, coding


def libsvm_decisions(vectors, labels, options):
    model = svmutil.svm_train(labels.tolist(), vectors.tolist(), f"-q {options}")
    predicted, _, decisions = svmutil.svm_predict([], vectors.tolist(), model, "-q")
    return np.array(predicted), np.array(decisions), model


# Dividing a kernel by a constant divides C by it.
@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        (Kernel("linear"), "-t 0 -c 1"),
        (Kernel("poly", 3), "-t 1 -d 3 -g 1 -r 1 -c 0.125"),
        (Kernel("rbf", gamma=0.5), "-t 2 -g 0.5 -c 1"),
    ],
)
def test_decisions_match_libsvms_own_kernels_and_prediction(kernel, options):
    vectors, labels = blobs()
    machine, _, coding = fit(vectors, labels, kernel, "ovo")
    predicted, expected, _ = libsvm_decisions(vectors, labels, options)
    decisions = machine.decisions(vectors)
    np.testing.assert_allclose(decisions, expected, atol=0.02)
    assert (svm.class_scores(decisions, coding, "ovo").argmax(axis=1) == predicted).mean() > 0.99

    _, expected, _ = libsvm_decisions(vectors, np.where(labels == 1, 1, -1), options)
    np.testing.assert_allclose(
        fit(vectors, labels, kernel)[0].decisions(vectors)[:, 1:2], expected, atol=0.02
    )


def test_the_lp_kernel_is_linear_plus_polynomial():
    x, y = np.array([[1.0, 2]]), np.array([[3.0, -1]])
    assert Kernel("lp", 3)(x, 2 * y) == pytest.approx((2 + 3**3) / (1 + 2**3))


@pytest.mark.parametrize("name", ["linear", "poly", "lp", "rbf"])
@pytest.mark.parametrize("cramped", [False, True])
def test_the_working_set_gives_the_full_solves_answer(name, cramped, monkeypatch):
    vectors, labels = blobs(3000, spread=1)
    rows = vectors
    if cramped:  # rows and kernels on disk, and sets that shed members
        monkeypatch.setattr(working_set, "_ROOMY", 100)
        monkeypatch.setattr(working_set, "_CACHED_VALUES", 400_000)
        rows = Spool(10, memory_bytes=1000)
        for block in np.array_split(vectors, 200):
            rows.append(block)
    kernel = Kernel(name)
    machine, problems, coding = fit(rows, labels, kernel)
    assert max(len(problem.members) for problem in problems) < 1500
    values = kernel(vectors, vectors)
    coefficients, bias = solver.Gram(values).solve(np.arange(3000), coding[labels, 0], 1.0)
    np.testing.assert_allclose(
        machine.decisions(vectors)[:, 0], values @ coefficients + bias, atol=0.02
    )


def test_a_problems_summary_has_the_true_margin_and_counts():
    vectors, labels = blobs(classes=2)
    machine, [problem], _ = fit(vectors, labels, Kernel("linear"), "ovo")
    predicted, _, model = libsvm_decisions(vectors, labels, "-t 0 -c 1")
    count, support, errors, margin = problem.summary()
    assert (count, errors) == (600, (predicted != labels).sum())
    assert support == pytest.approx(model.l, abs=2)
    assert margin == pytest.approx(1 / np.linalg.norm(machine.weights), rel=1e-3)


def test_a_tied_vote_goes_to_the_larger_sum_of_decisions_then_the_earlier_class():
    coding = svm.coding_matrix(3, "ovo")  # pairs 01, 02, 12
    decisions = np.array([[1, -1, 5.0], [1, -1, 1], [0.1, 0.1, 99]])
    assert svm.class_scores(decisions, coding, "ovo").argmax(axis=1).tolist() == [1, 0, 0]


@pytest.mark.parametrize("degree", [60, 1000])
def test_a_kernel_that_would_overflow_is_refused(degree):
    with pytest.raises(UserError, match="--degree"):
        fit(*blobs(), Kernel("lp", degree))


def test_a_solve_that_hits_libsvms_iteration_cap_is_refused():
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((30, 2))
    with pytest.raises(UserError, match="did not converge"):
        solver.Gram(vectors @ vectors.T).solve(np.arange(30), rng.choice([-1.0, 1], 30), 1e9)


def test_too_many_support_vectors_are_refused(monkeypatch):
    monkeypatch.setattr(working_set, "MOST_VECTORS", 300)
    with pytest.raises(UserError, match="more than 300 support vectors"):
        fit(*blobs(2000, spread=0), Kernel("linear"))


@pytest.mark.parametrize("method", ["global", "standard"])
def test_scaling_gives_unit_mean_length_and_survives_a_constant_column(method):
    vectors = blobs()[0] * 1000 + 50
    vectors[:, 0] = 3
    scaled = fit_scaling(vectors, method)(vectors)
    assert (scaled**2).sum(axis=1).mean() == pytest.approx(1, rel=1e-4)


def test_familiarity_is_the_cosine_to_the_principal_subspace():
    vectors, _ = blobs(200, width=60)
    basis = subspace.directions(vectors @ vectors.T) @ vectors
    principal = np.linalg.svd(vectors)[2][: subspace.RANK]
    expected = np.linalg.norm(vectors @ principal.T, axis=1) / np.linalg.norm(vectors, axis=1)
    np.testing.assert_allclose(
        subspace.familiarity(vectors, basis[None])[:, 0], expected, atol=1e-3
    )
    assert not subspace.directions(np.empty((0, 0))).any()


def test_calibration_recovers_a_known_sharpness_and_is_humble_on_little_evidence():
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((20_000, 4))
    truth = (3 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    assert calibration.fit_sharpness(scores, truth) == pytest.approx(3, rel=0.05)
    sharpness = calibration.fit_sharpness(np.eye(2), np.arange(2))
    assert calibration.probabilities(np.eye(2), sharpness)[0, 0] == pytest.approx(0.75, abs=1e-3)


def test_adaptation_corrects_each_vector_from_the_others_alone(monkeypatch):
    vectors, labels = blobs(30)
    machine, _, coding = fit(vectors, labels, Kernel("linear"))
    decisions = machine.decisions(vectors)
    monkeypatch.setattr(adaptation, "_SHARES", (1.0,))
    adapted = adaptation.self_train(vectors @ vectors.T, decisions, coding, lambda d: d)
    others = adaptation.enrol(
        machine, vectors[1:], decisions[1:], coding[decisions[1:].argmax(axis=1)]
    )
    np.testing.assert_allclose(adapted[0], others.decisions(vectors[:1])[0], atol=1e-4)
