suites += {
  'net': files(
  ),
}
