"""The settings on which the real UCX is asked, on a node whose only RDMA port is bnxt_re0:1."""

from dataclasses import dataclass, field


@dataclass
class Combination:
    words: str = ""  # NAME=VALUE, for the environment
    files: dict = field(default_factory=dict)  # a place in PLACES -> the text of its ucx.conf

    @property
    def environment(self):
        return dict(word.split("=", 1) for word in self.words.split())

    @property
    def name(self):
        return " ".join([*self.words.split(), *(f"{place}:{text!r}" for place, text in self.files.items())]) or "none"


# The one that UCX prefers comes first.
PLACES = {
    "cwd": "{home}/job",
    "config-dir": "{home}/config",
    "home": "{home}",
    "prefix": "{prefix}/etc/ucx",
    "etc": "/etc/ucx",
}
RIGHT, WRONG = "UCX_NET_DEVICES=bnxt_re0:1\n", "UCX_NET_DEVICES=bnxt_re9:1\n"
DEVICES = "bnxt_re0:1 bnxt_re0 bnxt_re0:2 BNXT_RE0:1 bnxt_re* bnxt_re9:1,bnxt_re0:1 all ^bnxt_re0:1 ^bnxt_re9:1 bnxt_re[0-3]:1 bnxt_re[1-3]:1 dummy0".split()
# Each has cuda_copy, so that only the RDMA transports decide.
TRANSPORTS = [f"{name},cuda_copy,self" for name in "rc ud_v ib tcp rc_x dc".split()] + ["^ib", "^rc", "^tcp"]
FILES = [
    WRONG,
    f"# {WRONG}",
    f"export {WRONG}",
    "UCX_NET_DEVICES = bnxt_re9:1\n",
    "UCX_NET_DEVICES=bnxt_re0:1\r\n",
    'UCX_NET_DEVICES="bnxt_re0:1"\n',
    "UCX_NET_DEVICES=bnxt_re0:1 ; the rail\n",
    "UCX_NET_DEVICES=bnxt_re0:1 # the rail\n",
    f"{WRONG}{RIGHT}",
    f"{RIGHT}  {WRONG}",
    f"[other machines]\nCPU model=Grace\n{WRONG}",
]

COMBINATIONS = [
    Combination(),
    *(Combination(f"UCX_NET_DEVICES={devices}") for devices in DEVICES),
    *(Combination(f"UCX_TLS={transports}") for transports in TRANSPORTS),
    *(Combination(f"UCX_IB_GPU_DIRECT_RDMA={value}") for value in ("try", "true")),
    *(Combination(files={"home": text}) for text in FILES),
    Combination(files={"etc": WRONG}),
    Combination("UCX_NET_DEVICES=all", {"home": WRONG}),
    *(Combination(files={first: WRONG, second: RIGHT}) for first, second in zip(PLACES, list(PLACES)[1:])),
]
