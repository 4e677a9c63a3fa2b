"""What a variant's `sources` may be, by suffix."""

CPP = (".cpp", ".cc", ".cxx")
NASM = (".asm", ".nasm")
OBJECT, ARCHIVE = ".o", ".a"

# Those that can include the contract's declarations, and those that go through the preprocessor at all.
C_FAMILY = (".c", *CPP)
PREPROCESSED = (*C_FAMILY, ".S")
PREBUILT = (OBJECT, ARCHIVE)
TEXTS = (".c", ".S", ".s", *CPP, *NASM)
