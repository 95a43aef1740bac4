"""Kaldi's options for what cannot be set here. Each is accepted with the value that holds."""

from typing import Any

import click

from digitkern.base.errors import SettingError
from digitkern.cli.base import Function, option

# The value that holds, or None if neither truth does; and the reason.
_FRONT_END: dict[str, tuple[bool | float | None, str]] = {
    "--allow-downsample": (True, "audio is always resampled"),
    "--allow-upsample": (True, "audio is always resampled"),
    "--blackman-coeff": (0.42, "the window is the usual Blackman window"),
    "--debug-mel": (False, "the filters are in each archive, as frontend/filterbank"),
    "--dither": (0.0, "no noise is added; --dynamic-range floors the spectrum"),
    "--energy-floor": (0.0, "there is no absolute floor; --dynamic-range sets a relative one"),
    "--htk-compat": (False, "c0 or the energy comes first"),
    "--min-duration": (0.0, "no recording is left out for being short"),
    "--raw-energy": (False, "energy is measured after pre-emphasis and the window"),
    "--remove-dc-offset": (True, "each recording's mean is always removed"),
    "--round-to-power-of-two": (True, "the FFT's size is always a power of two"),
    "--snip-edges": (None, "frames start at the first sample, and the last one is padded"),
    "--subtract-mean": (None, "--mean-norm sets the share of the mean to remove"),
    "--vtln-warp": (1.0, "the mel filters are not warped"),
}


def _check(ctx: click.Context, parameter: click.Parameter, value: Any) -> None:
    holds, reason = _FRONT_END[name := parameter.opts[0]]
    source = ctx.get_parameter_source(str(parameter.name))
    if source is click.core.ParameterSource.DEFAULT or value == holds or ctx.resilient_parsing:
        return
    configured = source is click.core.ParameterSource.DEFAULT_MAP
    place = ctx.meta["places"][parameter.name] + ": " if configured else ""
    given, wanted = (str(v).lower().removesuffix(".0") for v in (value, holds))
    remedy = "remove it" if holds is None else f"remove it, or give {name}={wanted}"
    raise SettingError(f"{place}{name}={given} does not hold in digitkern: {reason}; {remedy}")


def fixed_front_end_options(function: Function) -> Function:
    for name, (holds, _) in _FRONT_END.items():
        kind: dict[str, Any] = {"type": float} if type(holds) is float else {"is_flag": True}
        function = option(name, hidden=True, expose_value=False, callback=_check, **kind)(function)
    return function
