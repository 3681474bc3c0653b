"""Generated sets against Philox4x32-10 in NumPy: one seed gives the same spheres on every device, for ever."""

import numpy as np
import pytest

from support.scenes import random_rays, verify

LOW_WORD, WORD_BITS = np.uint64(2**32 - 1), np.uint64(32)


def philox(counter, key):
    """Four 32-bit words from four and two. Each word of the counter may be an array."""
    a, b, c, d = (np.asarray(word, np.uint64) for word in counter)
    for step in range(10):
        k0, k1 = (np.uint64((k + step * bump) % 2**32) for k, bump in zip(key, (0x9E3779B9, 0xBB67AE85), strict=True))
        left, right = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, b, c, d = (right >> WORD_BITS) ^ b ^ k0, right & LOW_WORD, (left >> WORD_BITS) ^ d ^ k1, left & LOW_WORD
    return a, b, c, d


def generated(count, radius, seed=0, bounds=((0, 0, 0), (1, 1, 1))):
    words = [word for half in (0, 1) for word in philox((np.arange(count), 0, half, 0), (seed % 2**32, seed >> 32))]
    bits = np.column_stack([high << WORD_BITS | low for low, high in zip(words[::2], words[1::2], strict=True)])
    low, high = np.column_stack([bounds, radius]).astype(float)
    return np.minimum(low + (bits >> np.uint64(11)) * 2.0**-53 * (high - low), high)


def generate(api, recipe):
    api.call("PUT", "/v1/sets/generated", {"generate": recipe})
    return api.binary("GET", "/v1/sets/generated/spheres")


@pytest.mark.parametrize(
    ("counter", "key", "output"),
    [
        ((0, 0, 0, 0), (0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
        ((0xFFFFFFFF,) * 4, (0xFFFFFFFF,) * 2, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
        (
            (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
            (0xA4093822, 0x299F31D0),
            (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
        ),
    ],
)
def test_the_reference_gives_the_known_answers_of_random123(counter, key, output):
    assert philox(counter, key) == output


def test_first_sphere_of_seed_zero_is_pinned(api):
    [[x, y, _, _]] = generate(api, {"count": 1, "radius": [0, 1]})["spheres"]
    assert (x, y) == ((0xE169C58D_6627E8D5 >> 11) * 2.0**-53, (0x9B00DBD8_BC57AC4C >> 11) * 2.0**-53)


@pytest.mark.parametrize(
    "recipe",
    [
        {"count": 0, "radius": [0, 1]},
        {"count": 257, "radius": [0.25, 0.25]},
        {"count": 70_000, "radius": [0.001, 0.3], "seed": 5, "bounds": [[-0.1, 3, -1e9], [0.7, 3, 4e9]]},
        {"count": 1000, "radius": [1e-100, 3e-100], "seed": 2**53 - 1, "bounds": [[-1e100] * 3, [1e100] * 3]},
    ],
)
def test_generated_spheres_have_the_references_bits(api, recipe):
    made = generate(api, recipe)
    np.testing.assert_array_equal(made["spheres"], generated(**recipe), strict=True)
    np.testing.assert_array_equal(made["ids"], np.arange(recipe["count"]))


def test_generated_set_answers_as_its_upload_does(api, rng):
    spheres, rays = generate(api, {"count": 3000, "radius": [0.01, 0.05]})["spheres"], random_rays(rng, 30)
    assert api.query("generated", "rays", rays, method="tree") == verify(api, spheres, "rays", rays)
