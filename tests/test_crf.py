import itertools

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from foldwise.nn.crf import CRF


def case(length, tags, seed=0):
    """Full, empty, left-padded, right-padded and holed rows."""
    torch.manual_seed(seed)
    crf = CRF(tags)
    for parameter in crf.parameters():
        torch.nn.init.normal_(parameter)
    places = torch.arange(length)
    shapes = [places >= 0, places < 0, places >= length // 2, places <= length // 2]
    mask = torch.cat([torch.stack(shapes), torch.rand(3, length) < 0.6])
    emissions = torch.randn(len(mask), length, tags, requires_grad=True)
    return crf, emissions, torch.randint(tags, mask.shape).masked_fill(~mask, -100), mask


def every_path(crf, emissions):
    length, tags = emissions.shape
    paths = torch.tensor(list(itertools.product(range(tags), repeat=length)))
    scores = emissions[torch.arange(length), paths].sum(1)
    scores = scores + crf.transitions[paths[:, :-1], paths[:, 1:]].sum(1)
    return paths, scores + crf.start[paths[:, 0]] + crf.end[paths[:, -1]]


@pytest.mark.parametrize(("length", "tags"), [(1, 2), (2, 3), (5, 3), (6, 4), (8, 2), (11, 2)])
def test_everything_equals_brute_force(length, tags):
    crf, emissions, gold, mask = case(length, tags)
    loss = crf.loss(emissions, gold, mask)
    marginals, decoded = crf.marginals(emissions, mask), crf.decode(emissions, mask)
    expected = []
    for row, real in enumerate(mask):
        if not real.any():
            expected.append(torch.tensor(0.0))
            continue
        paths, scores = every_path(crf, emissions[row, real])
        expected.append(-scores.log_softmax(0)[(paths == gold[row, real]).all(1)][0])
        shares = scores.softmax(0)[:, None, None] * torch.nn.functional.one_hot(paths, tags)
        torch.testing.assert_close(marginals[row, real], shares.sum(0))
        assert decoded[row, real].tolist() == paths[scores.argmax()].tolist()
    torch.testing.assert_close(loss, torch.stack(expected))
    assert not marginals[~mask].any()
    assert not decoded[~mask].any()

    weights, inputs = torch.rand(len(mask)), [emissions, *crf.parameters()]
    ours, theirs = (torch.autograd.grad(x @ weights, inputs) for x in (loss, torch.stack(expected)))
    torch.testing.assert_close(ours, theirs)


def test_tied_paths_are_not_mixed():
    crf = CRF(2)
    crf.transitions.data = torch.tensor([[-5.0, 0.0], [0.0, -5.0]])
    path = crf.decode(torch.zeros(1, 9, 2), torch.ones(1, 9))[0]
    assert (path[1:] != path[:-1]).all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_long_confident_chains_stay_finite_in_half_precision(dtype):
    crf, emissions, gold, mask = case(1000, 3)
    emissions = (emissions.detach() * 500).masked_fill(~mask[..., None], torch.nan)
    emissions = emissions.to(dtype).requires_grad_()
    loss = crf.to(dtype).loss(emissions, gold, mask)
    loss.sum().backward()
    assert loss.max() > torch.finfo(torch.float16).max
    assert all(x.isfinite().all() for x in (loss, emissions.grad, crf.transitions.grad))
    torch.testing.assert_close(crf.marginals(emissions, mask).sum(2), mask.float())


def test_work_grows_with_log_length_and_never_reads_the_data():
    class Count(TorchDispatchMode):
        calls = 0

        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            self.calls += 1
            return func(*args, **(kwargs or {}))

    def calls(length):
        # Meta tensors hold no values, so a host sync or a data-dependent shape would raise.
        crf, emissions, gold, mask = (part.to("meta") for part in case(length, 2))
        with Count() as count:
            torch.autograd.grad(crf.loss(emissions, gold, mask).sum(), emissions)
            crf.decode(emissions, mask)
        return count.calls

    assert calls(256) < 2 * calls(16)
