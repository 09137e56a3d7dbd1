"""Fitting a profile to a few real frames, by rendering until the same measurements agree.

The box style comes from tracing what can be seen inside each label, and doing the same for rendered drones, so that the
bias of blur cancels. The camera is fitted by the method of simulated moments: about 35 measurements of real and
rendered frames are brought together by Levenberg-Marquardt steps. If five or more frames show much the same view,
`scene.tones` also matches the histogram. Frames over 640x512 are measured on that much around their first drone. The
fit follows small differences in rounding, so another processor can give another profile.
"""
