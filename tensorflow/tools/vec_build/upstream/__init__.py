# SPDX-License-Identifier: Apache-2.0
"""Lays the project onto a checkout of upstream, as a series of commits."""
