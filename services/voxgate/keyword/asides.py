"""What people say around an answer without offering another one.

The list is closed, because any other word may be a second guess. It holds nothing that sounds like
a digit ("oh", "to", "for"), and no "or".
"""

from voxgate.keyword.text import Words, plain

_SAID = {
    "en": """
        um, uh, er, erm, ah, ah mm, eh, em, om, mm, hmm,
        well, so, okay, yes, yeah, and, then, the, a, is, was, it, it's, that, that's, in,
        my, i think, i believe, i guess, would be, should be, let me see, of course, actually,
        answer, name, called, number, code, please, thanks, thank you
    """,
    "zh": """
        嗯, 呃, 啊, 哦, 那个, 就是, 是, 叫, 在, 的, 我, 他, 对, 好, 应该, 我想, 我觉得, 记得, 好像, 然后,
        答案, 名字, 号码, 验证码, 谢谢, 吧
    """,
}

ASIDES: dict[str, tuple[Words, ...]] = {
    language: tuple(plain(aside, language) for aside in said.split(",")) for language, said in _SAID.items()
}
