"""The name by which stored SchNetPack models find a class of ours."""
