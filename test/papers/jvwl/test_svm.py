import numpy as np
import pytest
from sklearn.svm import SVC

from wivi.papers.jvwl.svm import Svm


def clusters(classes):
    random = np.random.default_rng(classes)
    labels = 3 * np.repeat(np.arange(classes), 12)
    return random.normal(size=(len(labels), 4)) + 2 * labels[:, None], labels


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_the_arrays_give_scikit_learns_margins(classes):
    features, labels = clusters(classes)
    svm = Svm.fit(features, labels)
    oracle = SVC(C=10, gamma=float(svm.gamma), decision_function_shape="ovo").fit(features, labels)
    margins = [svm.margins(row)[np.triu_indices(classes, 1)] for row in features]
    expected = oracle.decision_function(features).reshape(len(features), -1)
    np.testing.assert_allclose(margins, -expected if classes == 2 else expected, atol=1e-9)


@pytest.mark.parametrize("classes", [1, 2, 6])
def test_probabilities_sum_to_one_and_favour_the_right_class(classes):
    features, labels = clusters(classes)
    svm = Svm.fit(features, labels)
    probabilities = np.array([svm.probabilities(row) for row in features])
    assert (probabilities > 0).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(svm.classes[probabilities.argmax(axis=1)], labels)
