import threading

import numpy as np
import pytest
from libsvm import svmutil

from digitkern.base.arrays import take
from digitkern.base.errors import UserError
from digitkern.base.spool import Spool
from digitkern.numerics import adaptation, calibration, solver, subspace, svm, working_set
from digitkern.numerics.kernel_matrix import KernelMatrix, StoredMatrix
from digitkern.numerics.kernels import Kernel, fit_scaling
from digitkern.numerics.working_set import Trainer


def blobs(count=600, classes=3, spread=0.6, width=10):
    rng = np.random.default_rng(0)
    centres, labels = rng.standard_normal((classes, width)), np.arange(count) % classes
    vectors = centres[labels] * spread + rng.standard_normal((count, width))
    return (vectors / np.sqrt(width)).astype(np.float32), labels


def shuffle(count):
    return np.random.default_rng(0).permutation(count)


def fit(rows, labels, kernel, scheme="ovr", form=KernelMatrix, jobs=2):
    trainer = Trainer(form(rows, kernel, jobs), shuffle(len(labels)))
    coding = svm.coding_matrix(labels.max() + 1, scheme)
    problems = trainer.fit(labels, coding, 1.0)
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
@pytest.mark.parametrize("form", [KernelMatrix, StoredMatrix])
def test_the_working_set_gives_the_full_solves_answer(name, cramped, form, monkeypatch):
    vectors, labels = blobs(3000, spread=1)
    rows = vectors
    if cramped:  # rows and kernels on disk
        monkeypatch.setattr(working_set, "_CACHED_VALUES", 400_000)
        rows = Spool(10, memory_bytes=1000)
        for block in np.array_split(vectors, 200):
            rows.append(block)
    kernel = Kernel(name)
    machine, problems, coding = fit(rows, labels, kernel, form=form)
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
    count, support, errors, margin = problem.summary
    assert (count, errors) == (600, (predicted != labels).sum())
    assert support == pytest.approx(model.l, abs=2)
    assert margin == pytest.approx(1 / np.linalg.norm(machine.weights), rel=1e-3)


def test_a_tied_vote_goes_to_the_larger_sum_of_decisions_then_the_earlier_class():
    coding = svm.coding_matrix(3, "ovo")  # pairs 01, 02, 12
    decisions = np.array([[1, -1, 5.0], [1, -1, 1], [0.1, 0.1, 99]])
    assert svm.class_scores(decisions, coding, "ovo").argmax(axis=1).tolist() == [1, 0, 0]


@pytest.mark.parametrize("degree", [60, 1000])
@pytest.mark.parametrize("form", [KernelMatrix, StoredMatrix])
def test_a_kernel_that_would_overflow_is_refused(degree, form):
    with pytest.raises(UserError, match="--degree"):
        fit(*blobs(), Kernel("lp", degree), form=form)


def test_a_solve_that_hits_libsvms_iteration_cap_is_refused():
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((30, 2))
    with pytest.raises(UserError, match="did not converge"):
        solver.Gram(vectors @ vectors.T).solve(np.arange(30), rng.choice([-1.0, 1], 30), 1e9)


@pytest.fixture
def small_sets(monkeypatch):
    for name, size in ("EXACT_VECTORS", 400), ("_MOST_VECTORS", 600), ("_PART_VECTORS", 300):
        monkeypatch.setattr(working_set, name, size)


def leaves(problem):
    return [leaf for part in problem.parts for leaf in leaves(part)] or [problem]


@pytest.mark.parametrize("name", ["linear", "rbf"])
def test_wrong_labels_split_a_problem_at_no_cost_in_accuracy(name, small_sets):
    vectors, truth = blobs(6000, classes=2)
    labels = (truth ^ (np.random.default_rng(1).random(6000) < 0.15))[:3000]
    train, test, kernel = vectors[:3000], vectors[3000:], Kernel(name)
    machine, [problem], coding = fit(train, labels, kernel, "ovo")
    parts = leaves(problem)
    assert len(parts) > 1 and max(len(part.members) for part in parts) <= 600
    np.testing.assert_array_equal(sum(part.signs for part in parts), coding[labels, 0])

    exact, bias = solver.Gram(kernel(train, train)).solve(np.arange(3000), coding[labels, 0], 1.0)
    expected = ((kernel(test, train) @ exact + bias < 0) == truth[3000:]).mean()
    assert ((machine.decisions(test)[:, 0] < 0) == truth[3000:]).mean() > expected - 0.01
    errors = ((machine.decisions(train)[:, 0] < 0) != labels).sum()
    assert problem.summary[0] == 3000 and problem.summary[2] == errors
    alone = fit(train, labels, kernel, "ovo", jobs=1)[0]
    np.testing.assert_array_equal(alone.decisions(test), machine.decisions(test))


def test_a_side_of_one_vector_is_in_every_part():
    labels = (np.arange(3000) > 0).astype(int)
    problem = working_set.Problem.start(1 - 2 * labels, 1.0, np.arange(3000), solver.TOLERANCE)
    problem.split(4, np.arange(3000))
    assert [part.signs[0] for part in problem.parts] == [1] * 4
    assert (sum(part.signs[1:] for part in problem.parts) == -1).all()


@pytest.mark.parametrize("form", [KernelMatrix, StoredMatrix])
@pytest.mark.parametrize("split", [False, True])
def test_held_out_decisions_are_close_to_those_of_training_without_the_fold(form, split, request):
    if split:
        request.getfixturevalue("small_sets")
    (vectors, labels), folds = blobs(3000), np.arange(3000) % 4
    trainer = Trainer(form(vectors, Kernel("linear"), 2), shuffle(3000))
    problems = trainer.fit(labels, svm.coding_matrix(3, "ovr"), 1.0)
    assert any(problem.parts for problem in problems) == split
    judged = [np.flatnonzero(folds == fold)[: 100 * fold] for fold in range(4)]
    decisions = trainer.held_out_decisions(problems, folds, judged)
    assert [len(part) for part in decisions] == [0, 100, 200, 300]
    retrained = fit(vectors[folds != 3], labels[folds != 3], Kernel("linear"))[0]
    assert np.abs(decisions[3] - retrained.decisions(vectors[judged[3]])).mean() < 0.15


def test_libsvm_gets_one_openmp_thread_and_the_callers_limit_is_kept(monkeypatch):
    library, limits = solver.native.libsvm, []
    if not hasattr(library, "omp_get_max_threads"):
        pytest.skip("libsvm was built without OpenMP")
    train = library.svm_train

    def spy(*arguments):
        limits.append(library.omp_get_max_threads())
        return train(*arguments)

    def solve():
        library.omp_set_num_threads(3)
        solver.Gram(np.eye(2)).solve(np.arange(2), np.array([1, -1]), 1.0)
        limits.append(library.omp_get_max_threads())

    monkeypatch.setattr(library, "svm_train", spy)
    thread = threading.Thread(target=solve)
    thread.start()
    thread.join()
    assert limits == [1, 3]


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
        subspace.Subspaces(basis[None]).cosines(vectors)[:, 0], expected, atol=1e-3
    )
    assert not subspace.directions(np.empty((0, 0))).any()


def test_held_out_familiarity_is_that_of_subspaces_fitted_without_the_fold():
    vectors, labels = blobs(700, width=200)
    vectors *= np.geomspace(1, 0.01, 200, dtype=np.float32)
    order, folds = np.arange(700), np.arange(700) % 2
    judged = [np.flatnonzero(folds == fold) for fold in range(2)]
    _, cosines = subspace.fit_subspaces(vectors, labels, order, folds, judged, 2)
    rest = folds != 1
    bases, _ = subspace.fit_subspaces(vectors[rest], labels[rest], order[:350], folds[rest], [], 1)
    np.testing.assert_allclose(
        cosines[1], subspace.Subspaces(bases).cosines(vectors[~rest]), atol=5e-3
    )


@pytest.mark.parametrize("sizes", [(1, 3, 200), (1, 2, 9), (4, 4, 4)])
def test_every_subspace_has_the_same_rank_and_holds_a_small_classs_own_vectors(sizes):
    labels = np.repeat(np.arange(3), sizes)
    vectors, order = blobs(len(labels), width=300)[0], np.arange(len(labels))[::-1]
    judged = [np.flatnonzero(order % 2 == fold) for fold in range(2)]
    bases, cosines = subspace.fit_subspaces(vectors, labels, order, order % 2, judged, 2)
    for basis in bases:
        np.testing.assert_allclose(basis @ basis.T, np.eye(min(sizes[2], subspace.RANK)), atol=1e-3)
    own = subspace.Subspaces(bases).cosines(vectors)[np.arange(len(labels)), labels]
    np.testing.assert_allclose(own[labels < 2], 1, atol=1e-3)
    assert all(((part > 0) & (part < 0.9)).all() for part in cosines)


def test_calibration_recovers_a_known_sharpness_and_is_humble_on_little_evidence():
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((20_000, 4))
    truth = (3 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    assert calibration.fit_scale(scores, truth) == pytest.approx(3, rel=0.05)
    sharpness = calibration.fit_scale(np.eye(2), np.arange(2))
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


def test_a_rough_solution_decides_nearly_as_libsvm_does_on_all_the_vectors():
    vectors, labels = blobs()
    trainer = Trainer(KernelMatrix(vectors, Kernel("linear"), 2), shuffle(len(labels)))
    problems = trainer.fit(labels, svm.coding_matrix(labels.max() + 1, "ovr"), 1.0, rough=True)
    for label, decisions in enumerate(trainer.decisions(problems)):
        _, exact, _ = libsvm_decisions(vectors, np.where(labels == label, 1, -1), "-t 0 -c 1")
        np.testing.assert_allclose(decisions, exact[:, 0], atol=0.2)


@pytest.mark.parametrize("room", [0, 11, 100])
def test_spooled_rows_can_be_extended_and_picked_in_memory_or_on_disk(room):
    rows = np.random.default_rng(0).random((16, 5), np.float32)
    spool, chosen = Spool(5, 20 * room), np.array([12, 0, 9, 9], np.int32)
    spool.append(rows[:10])
    np.testing.assert_array_equal(take(spool.followed_by(rows[10:13]), chosen), rows[chosen])
    spool.append(rows[13:])
    np.testing.assert_array_equal(take(spool, np.arange(13)), np.delete(rows, [10, 11, 12], 0))
