"""Following secrets through machine code, to any branch, address or division that depends on one."""
