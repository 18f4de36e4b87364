suites += {
  'detail': files(
  ),
}
